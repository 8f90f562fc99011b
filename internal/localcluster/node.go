package localcluster

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

const nodesFile = "nodes.json"

// Addresses is the line that `leat server` prints when it is ready.
type Addresses struct {
	Addr string `json:"addr"`
	HTTP string `json:"http"`
}

// A node is what is remembered of one process between commands.
type node struct {
	ID int `json:"id"`
	// Port and HTTPPort are what the user asked for. Zero is any.
	Port     int `json:"port"`
	HTTPPort int `json:"http_port"`
	// Addresses are where it last listened.
	Addresses

	clusterDir string
}

func (n *node) dataDir() string   { return filepath.Join(n.clusterDir, fmt.Sprintf("node-%d", n.ID)) }
func (n *node) logPath() string   { return n.dataDir() + ".out" }
func (n *node) claimPath() string { return n.dataDir() + ".claim" }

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

func firstNode(clusterDir string) *node {
	return &node{ID: 1, Port: defaultPort, HTTPPort: defaultHTTPPort, clusterDir: clusterDir}
}

// unlistedNodes keeps a cluster that has lost its list of nodes within reach of the commands.
func unlistedNodes(clusterDir string) []*node {
	n := firstNode(clusterDir)
	if _, err := os.Stat(n.dataDir()); err != nil {
		return nil
	}
	return []*node{n}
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
