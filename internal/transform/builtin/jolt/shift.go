package jolt

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/leatstream/leat/internal/jsontree"
)

// A shift is what happens to a matched value: it is written to paths, or descended into.
type shift struct {
	depth    int
	counter  int // the depth of the level that counts the matches under this one
	paths    []path
	descends bool
	extras   []*rule[*shift] // the @, $ and # entries
	rules[*shift]
	overlaps bool // a computed key might match one of the literals
}

func (c *compiler) shift(spec *node) (operation, error) {
	root, err := c.shiftBranch(spec, c.root())
	if err != nil {
		return nil, err
	}
	copies := root.rereads()
	return func(r *Runner, doc *node) *node {
		r.output, r.copies = null, copies
		r.enterRoot(doc)
		root.descend(r, doc)
		return r.output
	}, nil
}

// rereads reports whether a value that has been written might be read again. If not, it
// can move to the output instead of being copied.
func (s *shift) rereads() bool {
	if len(s.extras) > 0 || len(s.paths) > 1 {
		return true
	}
	if len(s.paths) == 1 && slices.ContainsFunc(s.paths[0], func(part segment) bool { return part.lookup != nil }) {
		return true
	}
	return slices.ContainsFunc(slices.Concat(s.literals, s.computed), func(entry *rule[*shift]) bool {
		respelt := entry.kind <= indexKey && entry.index >= 0 && entry.name != strconv.Itoa(entry.index) // "00" is "0" too
		return respelt || entry.action.rereads()
	})
}

func (c *compiler) shiftBranch(spec *node, s *scope) (*shift, error) {
	if spec.Len() == 0 {
		return nil, errors.New("an object in a shift cannot be empty; use null to discard a value")
	}
	branch := &shift{depth: s.depth, counter: s.keyed.depth, descends: true}
	err := c.alternatives(spec, func(raw string, value *node) error {
		k, err := parseKey(raw, s)
		if err != nil {
			return err
		}
		compile := c.shiftLeaf
		switch {
		case k.kind == indexKey:
			return fmt.Errorf("an index on the left of a shift has no brackets; write %d", k.index)
		case value.Kind() != jsontree.Object:
		case k.kind == selfKey || k.kind == referenceKey:
			return errors.New("an @ or $ key takes a path, not an object")
		default:
			compile = c.shiftBranch
		}
		action, err := compile(value, c.enter(s, k))
		if err != nil {
			return err
		}
		if k.kind >= selfKey {
			branch.extras = append(branch.extras, &rule[*shift]{k, action})
			return nil
		}
		return branch.add(k, action)
	})
	if err != nil {
		return nil, err
	}
	if branch.overlaps, err = c.overlap(&branch.rules); err != nil {
		return nil, err
	}
	return branch, branch.rank()
}

func (c *compiler) overlap(rs *rules[*shift]) (bool, error) {
	var captures []string
	for _, computed := range rs.computed {
		for _, literal := range rs.literals {
			if computed.kind != patternKey {
				return true, nil
			}
			if err := c.spend(computed.cost(literal.name)); err != nil {
				return false, err
			}
			var ok bool
			if captures, ok = computed.pattern.match(literal.name, captures[:0]); ok {
				return true, nil
			}
		}
	}
	return false, nil
}

func (c *compiler) shiftLeaf(spec *node, s *scope) (*shift, error) {
	leaf := &shift{depth: s.depth}
	targets := spec.Members()
	if spec != null && spec.Kind() != jsontree.Array {
		targets = []member{{Value: spec}}
	}
	for _, target := range targets {
		if kind := target.Value.Kind(); kind != jsontree.String {
			return nil, fmt.Errorf("a path must be a string, not %s", kind)
		}
		if err := c.read(target.Value.Text()); err != nil {
			return nil, err
		}
		p, err := parsePath(target.Value.Text(), s)
		if err != nil {
			return nil, err
		}
		leaf.paths = append(leaf.paths, p)
	}
	return leaf, nil
}

// descend applies a branch to the value of its level, which is open.
func (s *shift) descend(r *Runner, value *node) {
	for _, extra := range s.extras {
		s.runExtra(r, extra, value)
	}
	switch {
	case value == null:
	case !isContainer(value):
		s.offer(r, r.scalarText(value), null)
	case s.overlaps:
		for i, m := range value.Members() {
			s.offer(r, r.keyAt(value, i), m.Value)
		}
	default:
		for _, literal := range s.literals {
			if i := r.find(value, &literal.key); i >= 0 {
				s.take(r, literal.action, literal.name, value.At(i))
			}
		}
		if len(s.computed) == 0 {
			return
		}
		for i, m := range value.Members() {
			name := r.keyAt(value, i)
			if picked := s.pickComputed(r, name, &r.levels[s.depth+1].captures); picked != nil {
				s.take(r, picked.action, name, m.Value)
			}
		}
	}
}

func (s *shift) offer(r *Runner, name string, value *node) {
	if len(s.literals)+len(s.computed) == 0 {
		return
	}
	if picked := s.pick(r, name, &r.levels[s.depth+1].captures); picked != nil {
		s.take(r, picked.action, name, value)
	}
}

// take gives a key of the input to the entry that matched it.
func (s *shift) take(r *Runner, entry *shift, name string, value *node) {
	r.enter(entry.depth, name, value)
	if entry.descends {
		entry.descend(r, value)
	}
	entry.write(r, value)
	r.levels[s.counter].matches++
}

func (s *shift) runExtra(r *Runner, extra *rule[*shift], value *node) {
	r.spend(1)
	name, found := extra.name, value
	switch extra.kind {
	case lookupKey:
		if found = extra.lookup.read(r); found == nil {
			return
		}
	case referenceKey:
		name = extra.template.expand(r)
	}
	if extra.action.descends {
		s.take(r, extra.action, name, found)
		return
	}
	if extra.kind == referenceKey || extra.kind == constantKey {
		found = r.arena.String(name)
	}
	r.enter(extra.action.depth, name, value)
	extra.action.write(r, found)
}

func (s *shift) write(r *Runner, value *node) {
	for _, p := range s.paths {
		p.write(r, value)
	}
}
