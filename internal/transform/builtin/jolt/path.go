package jolt

import (
	"math"

	"github.com/leatstream/leat/internal/jsontree"
)

// A path leads into a document, to read a value or to write one.
type path []segment

// A segment gets its place from a template or a lookup, or else has a fixed one.
type segment struct {
	in       jsontree.Kind // an array or an object
	fixed    place
	template template
	counts   bool // the template's level gives its number of matches, not its key
	lookup   *lookup
}

// A place is a key in an object, or an index in an array.
type place struct {
	key   string
	index int
}

// pastTheEnd is the index of [].
const pastTheEnd = -1

// A lookup reads a path from the value of the level at depth.
type lookup struct {
	depth int
	path  path
}

func (l *lookup) read(r *Runner) *node { return l.path.read(r, r.levels[l.depth].value) }

func (s *segment) resolve(r *Runner) (p place, ok bool) {
	switch {
	case s.counts:
		p.index = r.levels[s.template[0].depth].matches
	case s.template != nil:
		p.key = s.template.expand(r)
	case s.lookup != nil:
		if p.key, ok = r.keyFrom(s.lookup.read(r)); !ok {
			return p, false
		}
	default:
		r.scan(s.fixed.key)
		return s.fixed, true
	}
	r.scan(p.key)
	if s.in == jsontree.Array && !s.counts {
		p.index = parseIndex(p.key)
	}
	return p, p.index >= 0
}

// keyFrom turns a looked-up value into a key. A number loses its fraction.
func (r *Runner) keyFrom(value *node) (string, bool) {
	switch value.Kind() {
	case jsontree.String, jsontree.Bool:
		return value.Text(), true
	case jsontree.Number:
		if whole, ok := r.number(value).within(math.MaxInt64); ok {
			return r.digits(whole), true
		}
		return value.Text(), true
	}
	return "", false
}

// read returns the value at the end of the path, or nil.
func (p path) read(r *Runner, value *node) *node {
	for i := range p {
		at, ok := p[i].resolve(r)
		switch {
		case !ok || value.Kind() != p[i].in:
			return nil
		case p[i].in == jsontree.Array:
			value = value.At(at.index)
		default:
			value = value.Get(at.key)
		}
	}
	return value
}

// write puts a copy of value in the output, beside any that is there already. It does
// nothing if a segment has no place, or meets a value of the wrong shape.
func (p path) write(r *Runner, value *node) {
	r.spend(1)
	r.places = r.places[:0]
	for i := range p {
		at, ok := p[i].resolve(r)
		if !ok {
			return
		}
		r.places = append(r.places, at)
	}
	slot := &r.output
	for i, at := range r.places {
		if *slot == null {
			*slot = r.container(p[i].in)
		}
		switch container := *slot; {
		case container.Kind() != p[i].in:
			return
		case p[i].in == jsontree.Object:
			slot = r.arena.Slot(container, at.key)
		default:
			if at.index == pastTheEnd {
				at.index = container.Len()
			}
			r.pad(container, at.index)
			slot = &container.Members()[at.index].Value
		}
	}
	if r.copies {
		value = r.clone(value)
	}
	switch (*slot).Kind() {
	case jsontree.Null:
		*slot = value
	case jsontree.Array:
		r.arena.Push(*slot, value)
	default:
		*slot = r.array(member{Value: *slot}, member{Value: value})
	}
}
