// Package leattest runs a real leat cluster inside a Go test.
//
//	cluster := leattest.Start(t)
//	err := cluster.Client().Admin().CreateTopic(ctx, "orders")
//
// A cluster has its own temporary folder and free ports, and sets no environment
// variables, so tests that start one can run in parallel. It leaves no file,
// port or goroutine behind. With [Nodes] it has several nodes, which a test can
// stop, kill, restart and isolate. With [Secure] it needs TLS and tokens.
//
// The nodes serve the Go client and the command line. The package leattest/services
// adds what other programs use: the Records service and the HTTP API.
package leattest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/testcluster"
)

// A Cluster is a running cluster, with a client connected to it.
type Cluster struct {
	settings testcluster.Settings
	t        reporter
	dir      string
	nodes    *testcluster.Cluster
	client   *client.Client
}

// Start returns a cluster that lasts until the test ends, or fails the test.
func Start(t testing.TB, options ...Option) *Cluster {
	t.Helper()
	logger := slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	cluster, err := New(t.Context(), append([]Option{Logger(logger)}, options...)...)
	if err != nil {
		t.Fatalf("starting a leat cluster: %v", err)
	}
	cluster.t = t
	t.Cleanup(func() {
		if err := cluster.Close(); err != nil {
			t.Errorf("stopping the leat cluster: %v", err)
		}
	})
	return cluster
}

// New returns a cluster that lasts until Close. It is for TestMain and examples,
// which have no testing.T.
func New(ctx context.Context, options ...Option) (*Cluster, error) {
	c := &Cluster{settings: testcluster.Settings{Nodes: 1}, t: panicker{}}
	for _, option := range options {
		option(&c.settings)
	}
	if c.settings.Nodes < 1 {
		return nil, fmt.Errorf("a cluster needs at least one node, not %d", c.settings.Nodes)
	}
	if err := c.start(ctx); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context) (err error) {
	if c.dir, err = os.MkdirTemp("", "leattest-"); err != nil {
		return err
	}
	if c.nodes, err = testcluster.New(ctx, testcluster.DefaultRoles(c.settings.Nodes)); err != nil {
		return err
	}
	for i, m := range c.nodes.Members {
		m.Config.DataDir, m.Config.Logger, m.Config.Services = c.DataDir(), c.settings.Logger, c.settings.Services
		if c.settings.Nodes > 1 {
			m.Config.DataDir = filepath.Join(c.DataDir(), strconv.Itoa(i+1))
			if c.settings.Logger != nil {
				m.Config.Logger = c.settings.Logger.With("at", i+1)
			}
		}
	}
	if c.settings.Secure {
		if err := c.nodes.Secure(c.credentialsDir()); err != nil {
			return err
		}
	}
	if err := c.nodes.Start(ctx, c.nodes.Members...); err != nil {
		return err
	}
	if c.settings.Nodes > 1 { // or the first failure could come before every controller has its vote
		if err := c.nodes.AwaitHealthy(ctx); err != nil {
			return err
		}
	}
	c.client, err = c.Connect(ctx)
	return err
}

// Client returns the cluster's own client, which has every right and is closed with it.
func (c *Cluster) Client() *client.Client { return c.client }

// Connect returns a further client that Isolate affects. Close it when done. In a
// secured cluster it is an admin, unless it is given a client.Token.
func (c *Cluster) Connect(ctx context.Context, options ...client.Option) (*client.Client, error) {
	return c.nodes.Connect(ctx, options...)
}

// Addr is the first node's HOST:PORT, for client.Addresses.
func (c *Cluster) Addr() string { return c.Addrs()[0] }

// Addrs is every node's HOST:PORT, in order of ID. They stay the same across restarts.
func (c *Cluster) Addrs() []string { return c.nodes.Addrs() }

// HTTPAddr is the HOST:PORT of the first node's HTTP port.
func (c *Cluster) HTTPAddr() string { return c.nodes.Members[0].Config.HTTP }

// DataDir is the temporary folder that holds the cluster's data. With several
// nodes, each has a folder in it that is named by its ID.
func (c *Cluster) DataDir() string { return filepath.Join(c.dir, "data") }

// Close stops the cluster and removes its data.
func (c *Cluster) Close() (err error) {
	if c.client != nil {
		err = c.client.Close()
	}
	if c.nodes != nil {
		err = errors.Join(err, c.nodes.Close())
	}
	return errors.Join(err, os.RemoveAll(c.dir))
}
