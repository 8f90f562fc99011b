package localcluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/leatstream/leat/internal/wire"
)

const (
	// exitGrace is how long a node that no longer answers is given to turn out dead.
	exitGrace = 500 * time.Millisecond
	// killGrace is long, since a killed process first finishes its disk writes.
	killGrace = time.Minute
)

var errStillRunning = errors.New("still running")

// Shutdown stops the nodes and keeps their data. It reports whether it had to
// kill any that outlasted grace, which loses no acknowledged record.
func (c *Cluster) Shutdown(ctx context.Context, grace time.Duration) (killed bool, err error) {
	for _, n := range c.nodes {
		// A paused process acts on SIGTERM only once it is continued.
		err := n.stop(ctx, grace, syscall.SIGTERM, syscall.SIGCONT)
		if errors.Is(err, errStillRunning) {
			killed, err = true, n.stop(ctx, killGrace, syscall.SIGKILL)
		}
		if err != nil {
			return killed, err
		}
	}
	return killed, nil
}

// Delete kills the nodes and erases their data.
func (c *Cluster) Delete(ctx context.Context) error {
	for _, n := range c.nodes {
		if err := n.stop(ctx, killGrace, syscall.SIGKILL); err != nil {
			return err
		}
		// The data goes before the list of nodes, so that a second try finds what is left.
		if err := os.RemoveAll(n.dataDir()); err != nil {
			return err
		}
	}
	c.nodes = nil
	return os.RemoveAll(c.dir)
}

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
