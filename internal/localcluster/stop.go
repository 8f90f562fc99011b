package localcluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/leatstream/leat/internal/wire"
)

const (
	// exitGrace is how long a node that no longer answers is given to turn out dead.
	exitGrace = 500 * time.Millisecond
	// retireGrace is how long a node that was removed is given to exit.
	retireGrace = 10 * time.Second
	// killGrace is long, since a killed process first finishes its disk writes.
	killGrace = time.Minute
)

var errStillRunning = errors.New("still running")

// Shutdown stops the nodes and keeps their data. It returns the IDs of any that it
// had to kill for outlasting grace, which loses no acknowledged record.
func (c *Cluster) Shutdown(ctx context.Context, grace time.Duration) (killed []int, err error) {
	var mu sync.Mutex
	stop := func(n *node) error {
		// A paused process acts on SIGTERM only once it is continued.
		if err := n.stop(ctx, grace, syscall.SIGTERM, syscall.SIGCONT); !errors.Is(err, errStillRunning) {
			return err
		}
		mu.Lock()
		killed = append(killed, n.ID)
		mu.Unlock()
		return n.kill(ctx)
	}
	// The controllers go last, or the others would wait to take leave of them.
	if err = eachAtOnce(filter(c.nodes, func(n *node) bool { return !c.isController(n) }), stop); err == nil {
		err = eachAtOnce(c.nodes, stop)
	}
	slices.Sort(killed)
	return killed, err
}

// Delete kills the nodes and erases their data.
func (c *Cluster) Delete(ctx context.Context) error {
	if err := c.erase(ctx); err != nil {
		return err
	}
	return os.RemoveAll(c.dir)
}

// erase is Delete, but leaves the logs.
func (c *Cluster) erase(ctx context.Context) error {
	// The data goes before the list of nodes, so that a second try finds what is left.
	if err := eachAtOnce(c.nodes, func(n *node) error { return n.erase(ctx) }); err != nil {
		return err
	}
	c.nodes = nil
	return os.RemoveAll(filepath.Join(c.dir, nodesFile))
}

// eachAtOnce returns the error of the first node that has one.
func eachAtOnce(nodes []*node, do func(*node) error) error {
	errs := make([]error, len(nodes))
	var doing sync.WaitGroup
	for i, n := range nodes {
		doing.Go(func() { errs[i] = do(n) })
	}
	doing.Wait()
	return cmp.Or(errs...)
}

func (n *node) erase(ctx context.Context) error {
	if err := n.kill(ctx); err != nil {
		return err
	}
	return os.RemoveAll(n.dataDir())
}

func (n *node) kill(ctx context.Context) error { return n.stop(ctx, killGrace, syscall.SIGKILL) }

func (n *node) stop(ctx context.Context, within time.Duration, signals ...syscall.Signal) error {
	for _, signal := range signals {
		pid, err := claimant(n.claimPath())
		if pid == 0 {
			return err
		}
		if err := syscall.Kill(pid, signal); err != nil && !errors.Is(err, syscall.ESRCH) {
			return fmt.Errorf("cannot stop node %d, process %d: %w", n.ID, pid, err)
		}
	}
	return n.awaitExit(ctx, within)
}

func (n *node) awaitExit(ctx context.Context, within time.Duration) error {
	for deadline := time.Now().Add(within); ; {
		pid, err := claimant(n.claimPath())
		switch {
		case pid == 0:
			return err
		case time.Now().After(deadline):
			return fmt.Errorf("node %d is %w as process %d after %s", n.ID, errStillRunning, pid, within)
		}
		if !wire.Pause(ctx, pollInterval) {
			return ctx.Err()
		}
	}
}
