// Package localcluster runs the background processes behind `leat cluster start`.
//
// It keeps these in LEAT_HOME:
//
//	cluster.lock              held by the one command that is changing the cluster
//	cluster/nodes.json        the nodes and their ports
//	cluster/node-1/           a node's data folder
//	cluster/node-1.out        its log
//	cluster/node-1.claim      locked by its process for as long as that lives
//	cluster/node-1.replaced/  the data folder that it had before `node replace`
//
// No process ID is ever stored. The kernel says who holds a claim, so an ID
// cannot go stale or come to mean another program.
package localcluster

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/leatstream/leat/internal/config"
)

// pollInterval paces waits for other processes, which are not our children.
const pollInterval = 5 * time.Millisecond

// A Cluster is the local cluster, which may not exist yet, locked against other commands.
type Cluster struct {
	dir   string
	nodes []*node // by ID, from 1, with those that were removed
	lock  *flock.Flock
}

// Open waits for its turn at the cluster in LEAT_HOME.
func Open(ctx context.Context) (*Cluster, error) {
	dir, err := clusterDir()
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return nil, err
	}
	c := &Cluster{dir: dir, lock: flock.New(dir + ".lock")}
	if _, err := c.lock.TryLockContext(ctx, pollInterval); err != nil {
		return nil, err
	}
	if c.nodes, err = loadNodes(dir); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func clusterDir() (string, error) {
	home, err := config.Home()
	return filepath.Join(home, "cluster"), err
}

// Close lets other commands have their turn. The nodes run on.
func (c *Cluster) Close() error { return c.lock.Close() }

// Dir holds the nodes' data.
func (c *Cluster) Dir() string { return c.dir }

// Exists reports whether the cluster has been started and not deleted.
func (c *Cluster) Exists() bool { return len(c.nodes) > 0 }

// Addresses returns where clients reach the nodes, or last did.
func (c *Cluster) Addresses() []string { return addressesOf(c.members()) }

// Removed returns the IDs of the nodes that were taken out of the cluster.
func (c *Cluster) Removed() (ids []int) {
	for _, n := range c.nodes {
		if n.Removed {
			ids = append(ids, n.ID)
		}
	}
	return ids
}

func (c *Cluster) members() []*node {
	return filter(c.nodes, func(n *node) bool { return !n.Removed })
}

func (c *Cluster) controllers() []*node { return filter(c.members(), c.isController) }

func (c *Cluster) isController(n *node) bool { return n.ID <= controllersAmong(len(c.nodes)) }

func controllersAmong(nodes int) int {
	if nodes < 3 {
		return 1
	}
	return 3
}

// Status describes a local node.
type Status struct {
	ID int
	Addresses
	// PID is zero if the node is not running.
	PID          int
	DataDir, Log string
}

// Inspect describes the local nodes, without waiting for a turn.
func Inspect() ([]Status, error) {
	dir, err := clusterDir()
	if err != nil {
		return nil, err
	}
	nodes, err := loadNodes(dir)
	if err != nil {
		return nil, err
	}
	nodes = (&Cluster{nodes: nodes}).members()
	statuses := make([]Status, len(nodes))
	for i, n := range nodes {
		pid, err := claimant(n.claimPath())
		if err != nil {
			return nil, err
		}
		statuses[i] = Status{ID: n.ID, Addresses: n.Addresses, PID: pid, DataDir: n.dataDir(), Log: n.logPath()}
	}
	return statuses, nil
}
