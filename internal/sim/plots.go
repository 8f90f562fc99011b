package sim

import (
	"slices"
	"time"

	"github.com/leatstream/leat/sc/policy"
	"github.com/leatstream/leat/sc/store"
)

// A plot is several faults in an order that chance alone would seldom find.

// tossLead has a partition's leader change several times faster than its replicas
// can agree (R2), and then hear what was meant for an earlier epoch (R3).
func (n *node) tossLead() {
	p := pick(n.Rand, n.partitions...)
	var at time.Duration
	for range 2 + n.IntN(5) {
		at += n.upTo(2 * n.roundTrip())
		n.after(at, func() {
			if leader := p.leader(); leader != nil && !n.calm {
				next := n.nodes[pick(n.Rand, p.state.GetInSync()...)-1]
				n.during(pick(n.Rand, n.cuts(leader.id, next.id)...))
				pick(n.Rand, p.producers...).produce()
				n.after(n.upTo(n.roundTrip()), func() { n.controller.handOver(p, next) })
				n.after(n.spell(), next.replayEnvelopes)
			}
		})
	}
}

// strandRecords has records reach one follower and not the leader's disk. Both then
// go down, and the leader may come back to write others in their place (R11).
func (n *node) strandRecords() {
	p := pick(n.Rand, n.partitions...)
	leader, follower := p.leader(), n.nodes[pick(n.Rand, p.state.GetReplicas()...)-1]
	if leader == nil {
		return
	}
	counts := []*int{&leader.stuck}
	for _, other := range n.nodes {
		if other != follower {
			counts = append(counts, &n.cut[leader.id][other.id])
		}
	}
	n.during(counts...)
	p.burst()
	n.after(n.upTo(2*n.roundTrip()), func() {
		if !n.calm {
			follower.kill()
			leader.cutPower()
			n.after(n.upTo(n.roundTrip()), leader.start)
			n.after(n.upTo(4*n.roundTrip()), p.burst)
		}
	})
}

// wipeJoiner has the next follower to be admitted come back empty while the
// request is on its way (R6).
func (n *node) wipeJoiner() {
	n.condemn()
	n.onAdmit = func(leader, joiner *node) {
		n.during(&n.lagging[leader.id][controllerHost])
		n.after(0, joiner.wipeIfSpare)
	}
}

// interruptAppend has the node learn of new leaders, and speak to its peers, while
// it is writing to a log, as other goroutines would.
func (n *node) interruptAppend() {
	n.onAppend = func() {
		if n.calm || !n.connected(n.id, controllerHost) {
			return
		}
		for _, p := range n.partitions {
			n.controller.handOver(p, pick(n.Rand, n, pick(n.Rand, n.nodes...)))
		}
		if slices.ContainsFunc(n.partitions, func(p *partition) bool { return slices.Contains(p.state.GetEvicted(), n.id) }) {
			return // Removing a log would wait for the write.
		}
		n.count(appendInterrupted)
		n.running.apply(policy.Assignments(store.Change{View: n.controller.state.View(), Resync: true}, n.id))
		for _, end := range n.running.links {
			if end != nil && end.link != nil {
				end.collect()
			}
		}
	}
}
