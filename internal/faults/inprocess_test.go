package faults

import (
	"fmt"
	"testing"

	"github.com/leatstream/leat/internal/nodetest"
)

func powerCut(c *nodetest.Cluster) fault {
	return outage("power cut", func(id int) { c.PowerCut(id) })
}

func blackout(c *nodetest.Cluster) fault {
	return fault{name: "blackout", total: true, begin: func(*trial, int) func() {
		c.PowerCut(c.IDs()...)
		return func() { c.Start(c.IDs()...) }
	}}
}

func stuckDisk(c *nodetest.Cluster) fault {
	return fault{name: "stuck disk", begin: func(_ *trial, victim int) func() {
		_, release := c.HoldSyncs(victim)
		return release
	}}
}

// lostReplies has clients repeat, to another leader, writes that did succeed (P1).
func lostReplies(c *nodetest.Cluster) fault {
	return fault{name: "lost replies and kill", total: true, begin: func(_ *trial, victim int) func() {
		c.Clients.LoseReplies()
		return func() {
			c.Kill(victim)
			c.Clients.Cut()
			c.Start(victim)
		}
	}}
}

// inProcessFaults come in hands that take about as long as each other.
func inProcessFaults(c *nodetest.Cluster) [][]fault {
	return [][]fault{
		{isolate(c), stop(c)},
		{split(c), move()},
		{block(c), kill(c)},
		{powerCut(c), blackout(c), wipe(c)},
		{flip(), lostReplies(c), stuckDisk(c)},
	}
}

func TestScheduleInOneProcess(t *testing.T) {
	t.Parallel()
	for hand := range inProcessFaults(nil) {
		t.Run(fmt.Sprint(hand), func(t *testing.T) {
			t.Parallel()
			guard, seed := nodetest.NewGuard(t, nodetest.Patience), uint64(hand)
			c := nodetest.StartCluster(guard, seed, together(4))
			r := startTrial(t, guard, c, seed, 3)
			r.endure(always, r.shuffled(inProcessFaults(c)[hand])...)
			r.finish()
		})
	}
}
