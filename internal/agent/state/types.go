package state

import (
	"errors"
	"slices"

	"github.com/leatstream/leat/internal/agent/spec"
)

// The errors of a node and lane that are not found.
var (
	ErrNoNode = errors.New("no agent type has this node")
	ErrNoLane = errors.New("the agent has no such lane")
)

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
	s.defining.Lock()
	defer s.defining.Unlock()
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
	s.defining.Lock()
	defer s.defining.Unlock()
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
