package localcluster

import (
	"context"
	"fmt"
	"os"

	"github.com/leatstream/leat/client"
)

// Start creates the cluster if need be, and starts whichever nodes are not
// running. It returns once all are online, and reports whether it started any.
func (c *Cluster) Start(ctx context.Context, ports Ports) (started bool, err error) {
	if !c.Exists() {
		c.nodes = []*node{firstNode(c.dir)}
	}
	for _, n := range c.nodes {
		online, err := n.online(ctx)
		switch {
		case err != nil:
			return started, err
		case !online:
			ports.applyTo(n)
			if err := c.startNode(ctx, n); err != nil {
				return started, err
			}
			started = true
		case !ports.metBy(n.Addresses):
			return started, fmt.Errorf("the local cluster is already running at %s, with HTTP at %s; to change its ports, run `leat cluster shutdown` first", n.Addr, n.HTTP)
		}
	}
	return started, nil
}

// online reports whether the node is running and answers. It is an error for it
// to run and not answer.
func (n *node) online(ctx context.Context) (bool, error) {
	pid, err := claimant(n.claimPath())
	if pid == 0 {
		return false, err
	}
	if n.Addr != "" {
		if c, err := client.Connect(ctx, client.Addresses(n.Addr)); err == nil {
			return true, c.Close()
		}
	}
	// It may have been on its way out, as it is just after a kill.
	if err := n.awaitExit(ctx, exitGrace); err == nil || ctx.Err() != nil {
		return false, err
	}
	return false, fmt.Errorf("node %d is running as process %d but does not answer; see %s, or stop it with `leat cluster shutdown`", n.ID, pid, n.logPath())
}

func (c *Cluster) startNode(ctx context.Context, n *node) error {
	if _, err := os.Stat(n.dataDir()); err != nil && n.Addr != "" {
		return fmt.Errorf("node %d has lost its data folder, %s; restore it, or start afresh with `leat cluster delete`", n.ID, n.dataDir())
	}
	listen, err := n.chooseAddresses()
	if err != nil {
		return err
	}
	// Saved first, so that the node can be stopped even if this command is killed.
	if err := c.save(); err != nil {
		return err
	}
	ready, err := n.spawn(ctx, listen)
	if err != nil {
		return err
	}
	n.Addresses = ready
	return c.save()
}
