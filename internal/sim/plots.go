package sim

import "time"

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
