// Package state folds agents' state topics into lanes, derives the lanes that follow, join and
// reduce those, and queues their changes for clients. It does no I/O.
package state

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/agent/spec"
)

// applyAtOnce is how many records are folded under one lock, and share a reduction's event.
const applyAtOnce = 512

// A Store holds the lanes of every agent. Its zero value is empty, and it is safe for concurrent use.
type Store struct {
	// types is replaced under defining, so that finding a lane waits for nothing.
	types    atomic.Pointer[[]*agentType]
	defining sync.Mutex

	// mu guards tables, cells and which links there are. It is taken before a queue's lock.
	mu sync.Mutex
	// stale has the reductions whose members have changed. It is empty whenever mu is free.
	stale []*cell
	// news is likewise empty whenever mu is free.
	news news
	// rebuilding is set while a rebuild's differences are applied.
	rebuilding bool
}

// Apply folds in the next records of a type's topic, and keeps no part of them. It returns how
// many did not fit the format or the type. Those of a type that is not defined are ignored.
func (s *Store) Apply(typeName string, records []client.Record) (skipped int) {
	d := decoder{of: s.named(typeName)}
	if d.of == nil {
		return 0
	}
	updates := make([]update, 0, min(len(records), applyAtOnce))
	for chunk := range slices.Chunk(records, applyAtOnce) {
		updates = updates[:0]
		for i := range chunk {
			if u, ok := d.decode(&chunk[i]); ok {
				updates = append(updates, u)
			}
		}
		d.of.changing.Lock()
		s.mu.Lock()
		s.apply(updates)
		s.mu.Unlock()
		d.of.changing.Unlock()
	}
	return d.skipped
}

func (s *Store) apply(updates []update) {
	// Searches with nothing between them wait for memory together, and leave what they find in the CPU's cache.
	for _, u := range updates {
		u.table.cells.get(u.cell)
	}
	for _, u := range updates {
		switch {
		case u.entry == nil:
			u.table.set(u.table.open(u.cell), u.value)
		case u.remove:
			u.table.remove(u.cell, u.entry)
		default:
			u.table.put(u.cell, u.entry)
		}
	}
	s.settle()
}

// settle publishes the stale reductions, which may make others stale, and then the news.
func (s *Store) settle() {
	for i := 0; i < len(s.stale); i++ {
		c := s.stale[i]
		s.stale[i], c.total.stale = nil, false
		c.total.table.publish(c)
	}
	if s.stale = s.stale[:0]; cap(s.stale) > applyAtOnce {
		s.stale = nil
	}
	s.news.deliver()
}

// visit shows all that a table has, and lets others have mu now and then. The caller holds
// that, and the lock of the type that the table comes from.
func (s *Store) visit(t *table, see func(in *cell, added change)) {
	seen := 0
	for c, added := range t.contents {
		see(c, added)
		if seen++; seen%applyAtOnce == 0 {
			s.settle()
			s.mu.Unlock()
			s.mu.Lock()
		}
	}
	s.settle()
}

// Snapshot returns what a lane holds now, which for a command lane is nothing. It takes the same short time for any size.
func (s *Store) Snapshot(node, lane string) (Snapshot, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l, node, err := s.find(node, lane)
	if err != nil {
		return Snapshot{}, err
	}
	return l.table.snapshot(l.cellOf(node)), nil
}

// Announce gives the links of a command lane an event, whose body is canonical Recon.
func (s *Store) Announce(node, lane, body string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l, node, err := s.find(node, lane)
	if err != nil || l.Kind != spec.Command {
		return
	}
	if c := l.table.cells.get(l.cellOf(node)); c != nil {
		for link := range c.links {
			link.queue.add(&message{kind: commanded, link: link, value: body})
		}
	}
}

// Usage counts the values and entries that a type stores, and the links to its lanes, over all its agents.
func (s *Store) Usage(typeName string) (values, links int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t := s.named(typeName); t != nil {
		for _, l := range t.lanes {
			if links += len(l.links); l.Stored() {
				values += l.table.size
			}
		}
	}
	return values, links
}
