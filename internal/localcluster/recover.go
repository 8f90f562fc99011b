package localcluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/leatstream/leat/internal/wire"
)

// Owns reports whether a data folder is that of a local node.
func Owns(dataDir string) bool {
	folder, err := os.Stat(dataDir)
	if err != nil {
		return false
	}
	statuses, _ := Inspect() // a cluster that cannot be read is in nobody's way
	for _, status := range statuses {
		if local, err := os.Stat(status.DataDir); err == nil && os.SameFile(folder, local) {
			return true
		}
	}
	return false
}

// Lost returns the nodes that were removed or have no data folder. It refuses a cluster that is running.
func (c *Cluster) Lost() (ids []int, err error) {
	for _, n := range c.nodes {
		switch pid, err := claimant(n.claimPath()); {
		case err != nil:
			return nil, err
		case pid != 0:
			return nil, fmt.Errorf("node %d of the local cluster is running; run `leat cluster shutdown` first, which keeps the data", n.ID)
		case n.Removed || !n.hasData():
			ids = append(ids, n.ID)
		}
	}
	return ids, nil
}

// NoteSurvivor records the node that the cluster was recovered from, which has to take in the others anew.
func (c *Cluster) NoteSurvivor(id int) error {
	for _, n := range c.nodes {
		n.Survivor, n.New = n.ID == id, n.ID != id
	}
	return c.save()
}

func (c *Cluster) survivor() *node {
	return cmp.Or(filter(c.members(), func(n *node) bool { return n.Survivor })...)
}

// launchSurvivor gives it a head start, since the others rejoin only if they hear it.
func (s *startup) launchSurvivor(ctx context.Context) {
	survivor := s.survivor()
	s.launchStopped(ctx, func(n *node) bool { return n == survivor })
	for survivor != nil && errors.Is(s.state(survivor), errPending) && wire.Pause(ctx, askInterval) {
		if _, answers, _ := survivor.probe(ctx); answers {
			return
		}
	}
}
