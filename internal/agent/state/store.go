// Package state folds agents' state topics into lanes, derives the lanes that follow, join and
// reduce those, and queues their changes for clients. It does no I/O.
package state

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/agent/spec"
)

// The errors of a node and lane that are not found.
var (
	ErrNoNode = errors.New("no agent type has this node")
	ErrNoLane = errors.New("the agent has no such lane")
)

// applyAtOnce is how many records are folded under one lock, and share a reduction's event.
const applyAtOnce = 512

// A Store holds the lanes of every agent. Its zero value is empty, and it is safe for concurrent use.
type Store struct {
	// types is replaced under mu, so that finding a lane need not wait for the fold.
	types atomic.Pointer[[]*agentType]

	// mu guards tables, cells and which links there are. It is taken before a queue's lock.
	mu sync.Mutex
	// stale has the reductions whose members have changed. It is empty whenever mu is free.
	stale []*cell
}

func (s *Store) defined() []*agentType {
	if types := s.types.Load(); types != nil {
		return *types
	}
	return nil
}

func (s *Store) named(name string) *agentType {
	for _, t := range s.defined() {
		if t.Name == name {
			return t
		}
	}
	return nil
}

// Define adds types, in any order, or none of them if they do not fit those that are there.
// Their derived lanes start from what the store has.
func (s *Store) Define(types ...spec.Type) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var all []spec.Type
	for _, t := range s.defined() {
		all = append(all, t.Type)
	}
	all = append(all, types...)
	if err := spec.Check(all); err != nil {
		return err
	}
	c := compiler{store: s, all: all, types: map[string]*agentType{}}
	for _, t := range s.defined() {
		c.types[t.Name] = t
	}
	defined := slices.Clone(s.defined())
	for _, t := range types {
		c.types[t.Name] = &agentType{Type: t, lanes: map[string]*lane{}, follows: spec.Follows(all, t)}
		defined = append(defined, c.types[t.Name])
	}
	for _, t := range types {
		for _, l := range t.Lanes {
			c.lane(c.types[t.Name], l.Name)
		}
	}
	s.types.Store(&defined)
	return nil
}

// Drop forgets a type, and any that derive from it, and ends their links with @nodeNotFound.
// It returns the names of those that it dropped.
func (s *Store) Drop(name string) (dropped []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.drop(name)
}

func (s *Store) drop(name string) (dropped []string) {
	t := s.named(name)
	if t == nil {
		return nil
	}
	for _, follower := range s.defined() {
		if slices.Contains(follower.follows, name) {
			dropped = append(dropped, s.drop(follower.Name)...)
		}
	}
	for _, l := range t.lanes {
		l.close()
	}
	left := slices.DeleteFunc(slices.Clone(s.defined()), func(other *agentType) bool { return other == t })
	s.types.Store(&left)
	return append(dropped, name)
}

// An Address is a lane of one agent.
type Address struct {
	Type *spec.Type
	Lane *spec.Lane
	// Node is the canonical URI.
	Node string
	// Origin is the name of the type whose topic holds what the lane shows: the one that a sync
	// has to wait for. It is empty for a command lane.
	Origin string
}

// Find returns the lane that a client names, or ErrNoNode or ErrNoLane. It takes no lock.
func (s *Store) Find(node, lane string) (Address, error) {
	l, node, err := s.find(node, lane)
	if err != nil {
		return Address{}, err
	}
	return Address{Type: &l.of.Type, Lane: l.Lane, Node: node, Origin: l.origin}, nil
}

func (s *Store) find(uri, name string) (l *lane, node string, err error) {
	node = spec.Canonical(uri)
	for _, t := range s.defined() {
		if t.Node.Matches(node) {
			if l = t.lanes[name]; l == nil {
				err = ErrNoLane
			}
			return l, node, err
		}
	}
	return nil, node, ErrNoNode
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
		s.mu.Lock()
		s.apply(updates)
		s.mu.Unlock()
	}
	return d.skipped
}

func (s *Store) apply(updates []update) {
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

// settle publishes the stale reductions, which may make others stale.
func (s *Store) settle() {
	for i := 0; i < len(s.stale); i++ {
		c := s.stale[i]
		s.stale[i], c.total.stale = nil, false
		c.total.table.publish(c)
	}
	if s.stale = s.stale[:0]; cap(s.stale) > applyAtOnce {
		s.stale = nil
	}
}

// Snapshot returns what a lane holds now. It takes the same short time for any size.
func (s *Store) Snapshot(node, lane string) (Snapshot, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l, node, err := s.find(node, lane)
	if err != nil {
		return Snapshot{}, err
	}
	if l.Kind == spec.Command {
		return Snapshot{}, fmt.Errorf("%q is a command lane, which holds nothing; consume the topic %s", lane, l.Topic)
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

// Usage is how much one lane of a type holds, over all its agents.
type Usage struct {
	Type, Lane string
	// Values counts the values or entries of a lane that is stored.
	Values int
	Links  int
}

// Usage has an item for each lane of each type.
func (s *Store) Usage() (all []Usage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.defined() {
		for _, l := range t.Lanes {
			u := Usage{Type: t.Name, Lane: l.Name, Links: len(t.lanes[l.Name].links)}
			if l.Stored() {
				u.Values = t.lanes[l.Name].table.size
			}
			all = append(all, u)
		}
	}
	return all
}
