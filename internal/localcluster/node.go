package localcluster

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/google/renameio/v2"
)

const nodesFile = "nodes.json"

var readyLine = regexp.MustCompile(`msg=ready id=\d+ addr=(\S+) http=(\S+)`)

// Addresses is the line that `leat server` prints when it is ready.
type Addresses struct {
	Addr string `json:"addr"`
	HTTP string `json:"http"`
}

// A node is what is remembered of one process between commands.
type node struct {
	ID int `json:"id"`
	// Port and HTTPPort are what the user asked for: the first node's own, and where
	// the others begin to look for free ones. Zero is any.
	Port     int `json:"port"`
	HTTPPort int `json:"http_port"`
	// Addresses are where it last listened.
	Addresses
	Folders
	Origins []string `json:"allow_origin,omitempty"`
	// New is set until the cluster is seen to have taken the node in.
	New     bool `json:"new,omitempty"`
	Removed bool `json:"removed,omitempty"`
	// Survivor is set from a recovery of the cluster from this node until the others have rejoined.
	Survivor bool `json:"survivor,omitempty"`

	clusterDir string
}

func (n *node) dataDir() string   { return filepath.Join(n.clusterDir, fmt.Sprintf("node-%d", n.ID)) }
func (n *node) logPath() string   { return n.dataDir() + ".out" }
func (n *node) claimPath() string { return n.dataDir() + ".claim" }

func (n *node) hasData() bool {
	entries, _ := os.ReadDir(n.dataDir()) // what cannot be read is of no use
	return len(entries) > 0
}

func filter(nodes []*node, keep func(*node) bool) []*node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n *node) bool { return !keep(n) })
}

func addressesOf(nodes []*node) (addresses []string) {
	for _, n := range nodes {
		addresses = append(addresses, n.Addr)
	}
	return addresses
}

func loadNodes(dir string) ([]*node, error) {
	path := filepath.Join(dir, nodesFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return unlistedNodes(dir), nil
	} else if err != nil {
		return nil, err
	}
	var stored []node
	if err := json.Unmarshal(text, &stored); err != nil {
		return nil, fmt.Errorf("%s is damaged (%w); remove it and run `leat cluster start`, which keeps the data", path, err)
	}
	var nodes []*node
	for _, n := range stored {
		n.clusterDir = dir
		nodes = append(nodes, &n)
	}
	return nodes, nil
}

func newNode(clusterDir string, id int) *node {
	return &node{ID: id, Port: defaultPort, HTTPPort: defaultHTTPPort, New: true, clusterDir: clusterDir}
}

// unlistedNodes keeps a cluster that has lost its list of nodes within reach of the commands.
func unlistedNodes(clusterDir string) (nodes []*node) {
	for id := 1; id <= MaxNodes; id++ {
		n := newNode(clusterDir, id)
		n.New, n.Removed = false, !n.hasData()
		n.Addresses = n.loggedAddresses()
		nodes = append(nodes, n)
	}
	for len(nodes) > 0 && nodes[len(nodes)-1].Removed {
		nodes = nodes[:len(nodes)-1]
	}
	return nodes
}

// loggedAddresses returns where the node last said that it was ready, if its log tells.
func (n *node) loggedAddresses() (last Addresses) {
	log, _ := os.ReadFile(n.logPath())
	for _, match := range readyLine.FindAllSubmatch(log, -1) {
		last = Addresses{Addr: string(match[1]), HTTP: string(match[2])}
	}
	return last
}

func (c *Cluster) save() error {
	text, err := json.MarshalIndent(c.nodes, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(c.dir, nodesFile), append(text, '\n'), 0o600)
}
