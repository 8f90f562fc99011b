package sim

import "math"

// A fault is aimed at a node, which it is free to ignore.
type fault struct {
	name   string
	inject func(*node)
}

var faults = []fault{
	{"kill", (*node).kill},
	{"stop", (*node).stop},
	{"cut power", (*node).cutPower},
	{"die in a disk operation", (*node).dieInDiskOp},
	{"black out", (*node).blackOut},
	{"pause", (*node).pause},
	{"isolate", (*node).isolate},
	{"split", (*node).split},
	{"cut one way", (*node).cutOneWay},
	{"lag", (*node).lag},
	{"lag the watch", func(n *node) { n.during(&n.lagging[controllerHost][n.id]) }},
	{"hold the watch", func(n *node) { n.during(&n.cut[controllerHost][n.id]) }},
	{"lose and repeat messages", func(n *node) { n.during(&n.lossy) }},
	{"replay old envelopes", (*node).replayEnvelopes},
	{"reset connections", (*node).resetConnections},
	{"slow the disk", func(n *node) { n.during(&n.slow) }},
	{"stick the disk", func(n *node) { n.during(&n.stuck) }},
	{"fill the disk", (*node).fillDisk},
	{"fail a sync", func(n *node) { n.syncsToFail++ }},
	{"lose the controller", (*node).loseController},
	{"condemn", (*node).condemn},
	{"move a partition", (*node).movePartition},
	{"drain", (*node).drainAwhile},
	{"rebalance", func(n *node) { n.controller.rebalance() }},
	{"hand over", (*node).handOver},
	{"toss the lead about", (*node).tossLead},
	{"strand records on a follower", (*node).strandRecords},
	{"interrupt an append", (*node).interruptAppend},
	{"wipe a joiner", (*node).wipeJoiner},
	{"wipe", (*node).wipeIfSpare},
	{"flip a bit in a segment", (*node).flipSegment},
	{"crash and flip a bit", (*node).crashAndFlip},
	{"crash and cut a segment short", (*node).crashAndCut},
	{"flip a bit on every replica", (*node).flipEverywhere},
}

func (n *node) dieInDiskOp() {
	n.opsToLive, n.die = 1+n.IntN(pick(n.Rand, 4, 40)), pick(n.Rand, n.kill, n.cutPower)
}

func (n *node) fillDisk() {
	n.count(diskFilled)
	n.disk.SetCapacity(n.disk.Used() + n.Int64N(2<<10))
	n.duringThen(func() {
		if n.full == 0 {
			n.disk.SetCapacity(math.MaxInt64)
		}
	}, &n.full)
}

func (n *node) blackOut() {
	n.count(blackout)
	for _, other := range n.nodes {
		other.cutPower()
	}
}

func (n *node) pause() {
	if n.running != nil {
		n.during(&n.running.paused)
	}
}

// cuts returns the counts that part two hosts.
func (w *world) cuts(a, b int32) []*int { return []*int{&w.cut[a][b], &w.cut[b][a]} }

// isolate parts a node from the others, and maybe from controller and clients.
func (n *node) isolate() {
	var counts []*int
	for host := range int32(clientHost + 1) {
		if host != n.id && (host != controllerHost && host != clientHost || n.chance(0.5)) {
			counts = append(counts, n.cuts(n.id, host)...)
		}
	}
	n.during(counts...)
}

func (n *node) split() {
	var counts []*int
	sides := n.Uint32()
	for a := range int32(clientHost) {
		for b := range a {
			if sides>>a&1 != sides>>b&1 {
				counts = append(counts, n.cuts(a, b)...)
			}
		}
	}
	n.during(counts...)
}

func (n *node) cutOneWay() { n.during(pick(n.Rand, n.cuts(n.id, n.Int32N(clientHost+1))...)) }

func (n *node) lag() {
	other := n.Int32N(clientHost + 1)
	n.during(pick(n.Rand, &n.lagging[n.id][other], &n.lagging[other][n.id]))
}

// replayEnvelopes has the node hear again some of the last things that it was told.
func (n *node) replayEnvelopes() {
	if !n.serving() {
		return
	}
	for _, end := range n.running.links {
		if end != nil {
			end.other.replay()
		}
	}
}

func (n *node) resetConnections() {
	if !n.serving() {
		return
	}
	p := n.running
	p.do(func() {
		for _, end := range p.links {
			if end != nil && n.chance(0.7) {
				end.out.closed = n.chance(0.5) || end.out.closed // so that the peer is not told
				end.close()
			}
		}
		for _, c := range p.clients {
			n.after(0, func() {
				if !c.abandoned() {
					c.broken()
				}
			})
		}
		n.controller.watch(p)
	})
}

// loseController is a spell without a raft leader.
func (n *node) loseController() {
	c := n.controller
	counts := []*int{&c.down}
	for host := range int32(clientHost + 1) {
		counts = append(counts, n.cuts(controllerHost, host)...)
	}
	n.count(outage)
	n.duringThen(func() {
		c.tendSoon()
		for _, other := range n.nodes {
			if other.serving() {
				c.watch(other.running)
			}
		}
	}, counts...)
}

// condemn is a false verdict, which the node's next pulse undoes.
func (n *node) condemn() {
	if c := n.controller; c.down == 0 && n.serving() {
		n.count(falseVerdict)
		c.judge(n.id, n.running.incarnation, false)
	}
}

func (n *node) movePartition() { n.controller.move(pick(n.Rand, n.partitions...)) }

func (n *node) drainAwhile() {
	n.controller.drain(n, false)
	n.duringThen(func() { n.controller.drain(n, true) })
}

func (n *node) handOver() { n.controller.handOver(pick(n.Rand, n.partitions...), n) }
