package localcluster

import (
	"context"
	"errors"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/leatstream/leat/client"
)

// askTimeout bounds a question to the nodes, which can be put again.
const askTimeout = 3 * time.Second

// A roster is the nodes as the cluster itself knows them.
type roster []client.Node

// ask must be given only nodes that are running, since a stranger may have the
// address of one that is not.
func ask(ctx context.Context, running []*node) (roster, error) {
	if len(running) == 0 {
		return nil, nil
	}
	c, err := client.Connect(ctx, client.Addresses(addressesOf(running)...), client.TLS(nil), client.Token(""), client.Timeout(askTimeout))
	if err != nil {
		return nil, err
	}
	defer c.Close()
	return c.Admin().Nodes(ctx)
}

// isCurrent reports whether a quorum of controllers stands behind the roster.
func (r roster) isCurrent() bool {
	return slices.ContainsFunc(r, func(n client.Node) bool { return n.Controller })
}

func (r roster) find(n *node) (client.Node, bool) {
	i := slices.IndexFunc(r, func(listed client.Node) bool { return listed.ID == n.ID })
	if i < 0 {
		return client.Node{}, false
	}
	return r[i], true
}

// Retire sees off a node that was taken out of the cluster, and keeps it from being started again.
func (c *Cluster) Retire(ctx context.Context, id int) error {
	if id < 1 || id > len(c.nodes) {
		return nil // the cluster was deleted meanwhile
	}
	n := c.nodes[id-1]
	n.Removed = true
	if err := c.save(); err != nil {
		return err
	}
	// It exits by itself, but until then the controllers may need its vote to let it go.
	if err := n.stop(ctx, retireGrace, syscall.SIGCONT); !errors.Is(err, errStillRunning) {
		return err
	}
	return n.kill(ctx)
}

// vacate makes way for an empty data folder. It keeps the old one, which may hold
// the only copy of some records.
func (n *node) vacate(ctx context.Context) error {
	if err := n.kill(ctx); err != nil || !n.hasData() {
		return err
	}
	aside := n.dataDir() + ".replaced"
	if err := os.RemoveAll(aside); err != nil {
		return err
	}
	return os.Rename(n.dataDir(), aside)
}
