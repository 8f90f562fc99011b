package faults

import (
	"slices"
	"time"

	"github.com/leatstream/leat/internal/wire"
)

// A fault is something that can befall a system.
type fault struct {
	name string
	// begin does it to a victim, and returns how to end it.
	begin func(r *trial, victim int) (end func())
	// needsHealth is for a fault that is survivable only while all else is well.
	needsHealth bool
	// total is for a fault that nothing can go on through.
	total bool
}

// endure puts the trial through each fault in turn. One that lasts begins on a healthy
// cluster, which must work around it. One that does not ends within a moment, often
// before it is noticed, and may begin while the cluster still recovers from the last.
func (r *trial) endure(lasts func() bool, faults ...fault) {
	r.t.Helper()
	for _, f := range faults {
		lasting, moment := lasts() && !f.total, time.Duration(r.random.Int64N(int64(time.Second)))
		if lasting || f.needsHealth {
			r.awaitHealthy()
		}
		victim := r.pickVictim()
		r.t.Logf("%s: %s, victim %d, lasting: %t", time.Now().Format("15:04:05.000"), f.name, victim, lasting)
		end := f.begin(r, victim)
		if lasting {
			r.awaitProgress()
		} else {
			wire.Pause(r.Ctx, moment)
		}
		end()
		r.awaitProgress()
		r.t.Logf("the longest gap between acknowledgements was %s", r.traffic.progress.takeLongestGap())
	}
}

func always() bool { return true }

func (r *trial) coin() bool { return r.random.IntN(2) == 0 }

func (r *trial) shuffled(faults []fault) []fault {
	faults = slices.Clone(faults)
	r.random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	return faults
}

// pickVictim favours the nodes that lead.
func (r *trial) pickVictim() int {
	r.t.Helper()
	switch kind, partition, anyone := r.random.IntN(3), r.random.IntN(len(r.logs)), r.pickNode(0); kind {
	case 0:
		return r.controller()
	case 1:
		leader, _ := r.roles(partition)
		return leader
	default:
		return anyone
	}
}

func (r *trial) pickNode(except int) int {
	ids := slices.DeleteFunc(r.nodes.IDs(), func(id int) bool { return id == except })
	return ids[r.random.IntN(len(ids))]
}

// outage is a fault that ends with the victim's restart.
func outage(name string, stop func(id int)) fault {
	return fault{name: name, begin: func(r *trial, victim int) func() {
		stop(victim)
		return func() { r.nodes.Start(victim) }
	}}
}

func stop(s system) fault { return outage("stop", s.Stop) }

func kill(s system) fault { return outage("kill", s.Kill) }

func wipe(s system) fault {
	f := outage("wipe", func(id int) { s.Kill(id); s.Wipe(id) })
	f.needsHealth = true
	return f
}

// flip damages a random batch of a random partition, on the victim if it has a replica.
func flip() fault {
	return fault{name: "bit flip", needsHealth: true, begin: func(r *trial, victim int) func() {
		partition := r.random.IntN(len(r.logs))
		if leader, followers := r.roles(partition); !slices.Contains(followers, victim) {
			victim = leader
		}
		batches := r.committed(victim, partition)
		b := batches[r.random.IntN(len(batches))]
		mended := r.flip(victim, partition, b, r.random.IntN(len(b.Batch)))
		return func() {
			r.reread()
			if !mended() {
				r.scrub(victim)
			}
			r.Until("the damage is mended", mended)
		}
	}}
}

// move gives a random partition to the victim, as its preferred leader, and two others.
func move() fault {
	return fault{name: "move", begin: func(r *trial, victim int) func() {
		to := []int{victim}
		for len(to) < 3 {
			if id := r.pickNode(victim); !slices.Contains(to, id) {
				to = append(to, id)
			}
		}
		r.Must(r.admin.MovePartition(r.Ctx, topic, r.random.IntN(len(r.logs)), to...))
		return func() {}
	}}
}

// A network is a system whose nodes can be kept apart.
type network interface {
	Isolate(id int)
	Split(a, b int)
	// Block loses only what goes one way.
	Block(from, to int)
	Heal()
}

func isolate(n network) fault {
	return fault{name: "isolation", begin: func(_ *trial, victim int) func() {
		n.Isolate(victim)
		return n.Heal
	}}
}

func split(n network) fault { return separation("split", n.Split, n.Heal) }

func block(n network) fault { return separation("one-way split", n.Block, n.Heal) }

func separation(name string, separate func(a, b int), heal func()) fault {
	return fault{name: name, begin: func(r *trial, victim int) func() {
		other := r.pickNode(victim)
		r.t.Logf("from node %d", other)
		separate(victim, other)
		return heal
	}}
}
