package leattest

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/leatstream/leat/internal/testcluster"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// patience is far longer than a cluster needs to recover.
const patience = time.Minute

// Stop stops a node as SIGTERM does: it first hands over what it leads.
//
// Like the other methods that return no error, it fails the test if something
// goes wrong, or panics in a cluster that New has made.
func (c *Cluster) Stop(id int) {
	c.t.Helper()
	c.try(fmt.Sprintf("stopping node %d", id), func(context.Context) error { return c.member(id).Stop() })
}

// Kill stops a node as kill -9 does: its connections break, and it tells nobody.
func (c *Cluster) Kill(id int) {
	c.t.Helper()
	c.try(fmt.Sprintf("killing node %d", id), func(context.Context) error { return c.member(id).Kill() })
}

// Restart starts nodes again with their addresses and data, after stopping any that
// run. It returns once they serve. A node that cannot reach a majority of the
// controllers is not waited for, and serves as soon as it can.
func (c *Cluster) Restart(ids ...int) {
	c.t.Helper()
	var members []*testcluster.Member
	for _, id := range ids {
		c.Stop(id)
		members = append(members, c.member(id))
	}
	c.try("restarting", func(ctx context.Context) error { return c.nodes.Start(ctx, members...) })
}

// Isolate cuts a node off from the others and from the clients of Client and
// Connect, as a firewall that drops packets does: nothing fails, and nothing arrives.
func (c *Cluster) Isolate(id int) { c.nodes.Network.Isolate(c.member(id).Host) }

// Heal ends every isolation. What was held up arrives late.
func (c *Cluster) Heal() { c.nodes.Network.Heal() }

// Leader returns the ID of the node that leads a partition. It waits until that is
// one which is neither stopped nor isolated.
func (c *Cluster) Leader(topic string, partition int) (id int) {
	c.t.Helper()
	c.try(fmt.Sprintf("finding the leader of %s/%d", topic, partition), func(ctx context.Context) error {
		has := func(t *leatv1.DescribeTopicResponse) bool {
			return 0 <= partition && partition < len(t.GetPartitions())
		}
		leader := func(t *leatv1.DescribeTopicResponse) int { return int(t.GetPartitions()[partition].GetLeader()) }
		described, err := c.nodes.AwaitTopic(ctx, topic, func(t *leatv1.DescribeTopicResponse) error {
			if has(t) && !c.nodes.Reachable(leader(t)) {
				return errors.New("no node within reach leads it")
			}
			return nil
		})
		switch {
		case err != nil:
			return err
		case !has(described):
			return errors.New("the topic has no such partition")
		}
		id = leader(described)
		return nil
	})
	return id
}

// Controller is like Leader for the node that leads the controllers.
func (c *Cluster) Controller() (id int) {
	c.t.Helper()
	c.try("finding the controller", func(ctx context.Context) (err error) {
		id, err = c.nodes.AwaitController(ctx, c.nodes.Reachable)
		return err
	})
	return id
}

// AwaitHealthy returns once every node serves and every replica is in sync. No node
// may be stopped or isolated.
func (c *Cluster) AwaitHealthy() {
	c.t.Helper()
	c.try("waiting for a healthy cluster", func(ctx context.Context) error {
		for id := 1; id <= c.settings.Nodes; id++ {
			if !c.nodes.Reachable(id) { // the controller may not have noticed yet
				return fmt.Errorf("node %d is stopped or isolated: call Restart or Heal first", id)
			}
		}
		if err := c.nodes.Start(ctx); err != nil {
			return err
		}
		return c.nodes.AwaitHealthy(ctx)
	})
}

func (c *Cluster) member(id int) *testcluster.Member {
	c.t.Helper()
	if id < 1 || id > c.settings.Nodes {
		c.t.Fatalf("there is no node %d; the IDs are 1 to %d", id, c.settings.Nodes)
	}
	return c.nodes.Members[id-1]
}

func (c *Cluster) try(what string, do func(context.Context) error) {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if err := do(ctx); err != nil {
		c.t.Fatalf("%s: %v", what, err)
	}
}

// A reporter is the part of testing.TB that ends a test.
type reporter interface {
	Helper()
	Fatalf(format string, args ...any)
}

// panicker is the reporter where there is no test.
type panicker struct{}

func (panicker) Helper() {}

func (panicker) Fatalf(format string, args ...any) {
	panic("leattest: " + fmt.Sprintf(format, args...))
}
