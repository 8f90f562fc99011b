// Package leattest runs a real leat cluster inside a Go test.
//
//	cluster := leattest.Start(t)
//	err := cluster.Client().Admin().CreateTopic(ctx, "orders")
//
// A cluster has its own temporary folder and free ports, and sets no environment
// variables, so tests that start one can run in parallel. It leaves no file,
// port or goroutine behind.
package leattest

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"sync"
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/node"
	"github.com/leatstream/leat/internal/transform/wasm"
)

const freePort = "127.0.0.1:0"

// sharedEngine lets all the clusters of a test binary compile each module once.
var sharedEngine = sync.OnceValue(func() *wasm.Engine { return wasm.New(wasm.Limits{}) })

// A Cluster is a running cluster, with a client connected to it.
type Cluster struct {
	config node.Config
	node   *node.Node
	client *client.Client
}

// An Option configures a Cluster.
type Option func(*Cluster)

// Logger is where the cluster logs. By default Start sends warnings and errors
// to the test's output, and New drops them.
func Logger(logger *slog.Logger) Option {
	return func(c *Cluster) { c.config.Logger = logger }
}

// Start returns a cluster that lasts until the test ends, or fails the test.
func Start(t testing.TB, options ...Option) *Cluster {
	t.Helper()
	logger := slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	cluster, err := New(t.Context(), append([]Option{Logger(logger)}, options...)...)
	if err != nil {
		t.Fatalf("starting a leat cluster: %v", err)
	}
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
	dir, err := os.MkdirTemp("", "leattest-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{config: node.Config{DataDir: dir, Listen: freePort, HTTP: freePort, Engine: sharedEngine()}}
	for _, option := range options {
		option(c)
	}
	if c.node, err = node.Start(ctx, c.config); err == nil {
		c.client, err = client.Connect(ctx, client.Addresses(c.Addr()))
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// Client returns the cluster's own client, which is closed with it.
func (c *Cluster) Client() *client.Client { return c.client }

// Addr is the HOST:PORT for client.Addresses.
func (c *Cluster) Addr() string { return c.node.Addr() }

// HTTPAddr is the HOST:PORT of the HTTP port.
func (c *Cluster) HTTPAddr() string { return c.node.HTTPAddr() }

// DataDir is the temporary folder that holds the cluster's data.
func (c *Cluster) DataDir() string { return c.config.DataDir }

// Env is this process's environment, changed so that a child process that runs
// leat or client.Connect finds this cluster. Assign it to exec.Cmd.Env.
func (c *Cluster) Env() []string { return append(os.Environ(), "LEAT_CLUSTER="+c.Addr()) }

// Close stops the cluster and removes its data.
func (c *Cluster) Close() (err error) {
	if c.client != nil {
		err = c.client.Close()
	}
	if c.node != nil {
		err = errors.Join(err, c.node.Close())
	}
	return errors.Join(err, os.RemoveAll(c.config.DataDir))
}
