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
	return fault{name: "blackout", total: true, begin: func(r *trial, _ int) func() {
		c.PowerCut(c.IDs()...)
		r.excuseUnread()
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

// A hand is some faults, and what goes through them besides the plain topic.
type hand struct {
	faults   []fault
	topics   []string
	grouped  bool
	failures []life // of the group's members
}

// hands take about as long as each other. The soak plays them all at once.
func hands(c *nodetest.Cluster) []hand {
	return []hand{
		{faults: []fault{isolate(c), stop(c)}, grouped: true},
		{faults: []fault{split(c), move()}, grouped: true, failures: []life{cutOff()}},
		{faults: []fault{block(c), kill(c)}, topics: []string{retained}},
		{faults: []fault{powerCut(c), blackout(c), wipe(c)}, topics: []string{buffered, compacted}},
		{faults: []fault{flip(), lostReplies(c), stuckDisk(c)}, grouped: true, failures: []life{killed(), forgetful()}},
	}
}

func TestScheduleInOneProcess(t *testing.T) {
	t.Parallel()
	for i := range hands(nil) {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			guard, seed := nodetest.NewGuard(t, nodetest.Patience), uint64(i)
			c := nodetest.StartCluster(guard, seed, together(4))
			hand := hands(c)[i]
			r := startTrial(t, guard, c, seed, 3).beside(hand.topics...)
			if hand.grouped {
				r.withGroup(hand.failures...)
			}
			r.endure(always, r.shuffled(hand.faults)...)
			r.finish()
		})
	}
}
