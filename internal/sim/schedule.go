package sim

import (
	"slices"
	"time"
)

// A tempo is how thickly faults come.
type tempo struct {
	lasts  time.Duration
	gap    time.Duration   // the most between two faults
	spells []time.Duration // one of these bounds each fault
}

var (
	longSpells = []time.Duration{20 * time.Millisecond, 500 * time.Millisecond, 3 * time.Second, 12 * time.Second}
	tempos     = []tempo{
		{30 * time.Second, 5 * time.Second, longSpells},
		{20 * time.Second, time.Second, longSpells},
		{8 * time.Second, 300 * time.Millisecond, []time.Duration{20 * time.Millisecond, 200 * time.Millisecond, time.Second}},
		{2 * time.Second, 50 * time.Millisecond, []time.Duration{10 * time.Millisecond, 100 * time.Millisecond, 400 * time.Millisecond}},
	}
)

// chooseFaults leaves a run only some of them, as one kind can mask another.
func (w *world) chooseFaults() {
	share := pick(w.Rand, 0.15, 0.4, 1)
	for len(w.faults) < 2 {
		w.faults = slices.DeleteFunc(slices.Clone(faults), func(fault) bool { return !w.chance(share) })
	}
	w.ambushRate = pick(w.Rand, 0, 0.1, 0.3)
}

// trouble brings a fault now and then, with a leader as its likeliest victim.
func (w *world) trouble() {
	if w.calm {
		return
	}
	victim := pick(w.Rand, w.nodes...)
	if leader := pick(w.Rand, w.partitions...).leader(); leader != nil && w.chance(0.4) {
		victim = leader
	}
	w.strike(victim)
	w.after(w.upTo(w.tempo.gap), w.trouble)
}

// reached counts a delicate moment, and sometimes brings a fault upon it.
func (w *world) reached(moment Event, n *node) {
	w.count(moment)
	if w.ambushesLeft > 0 && w.chance(w.ambushRate) {
		w.ambushesLeft--
		w.after(0, func() { w.strike(pick(w.Rand, n, n, pick(w.Rand, w.nodes...))) })
	}
}

// strike injects a fault in the middle of a burst of writes.
func (w *world) strike(victim *node) {
	if w.calm {
		return
	}
	for _, p := range w.partitions {
		p.burst()
	}
	f := pick(w.Rand, w.faults...)
	w.after(w.upTo(w.roundTrip()), func() {
		if !w.calm {
			victim.tracef("FAULT: %s", f.name)
			f.inject(victim)
		}
	})
}

func (p *partition) burst() {
	for range p.IntN(3) {
		p.after(p.upTo(p.roundTrip()), pick(p.Rand, p.producers...).produce)
	}
}

// roundTrip is about the longest that a write usually takes.
func (w *world) roundTrip() time.Duration { return 2 * (w.usualLatency + w.usualSync) }

// during raises counts of faults for a spell.
func (w *world) during(counts ...*int) { w.duringThen(func() {}, counts...) }

func (w *world) duringThen(then func(), counts ...*int) {
	add := func(n int) {
		w.lasting += n
		for _, count := range counts {
			*count += n
		}
	}
	add(1)
	spell := w.spell()
	w.tracef("for %v", spell)
	w.after(spell, func() {
		add(-1)
		then()
		w.unstall()
	})
}
