package state

import (
	"slices"
	"strings"
	"sync"

	"github.com/leatstream/leat/internal/agent/spec"
	"github.com/leatstream/leat/internal/agent/warp"
)

type agentType struct {
	spec.Type
	lanes   map[string]*lane
	follows []string
	// changing is held to change the type's stored lanes, or to keep them and all that derives
	// from them still. It is taken before the store's lock.
	changing sync.Mutex
}

// A lane shows each agent one cell of a table. One that follows another has no table of its own.
type lane struct {
	*spec.Lane
	view
	of     *agentType
	origin string
	// id makes a cell's ID of the segments of a node's URI.
	id    template
	links map[*link]struct{}
}

// A view picks cells of a table. It has a term, text or a parameter, for each part of their IDs.
type view struct {
	table *table
	terms spec.Pattern
}

func (l *lane) cellOf(node string) string { return l.id.fill(node[1:]) }

func (l *lane) close() {
	for link := range l.links {
		link.end(warp.NodeNotFound.String())
	}
	if l.Kind == spec.Join || l.Reduce != "" {
		l.table.stopFollowing()
	}
}

// A compiler makes lanes of definitions that have passed spec.Check.
type compiler struct {
	store *Store
	all   []spec.Type
	types map[string]*agentType
}

func (c compiler) lane(t *agentType, name string) *lane {
	if l := t.lanes[name]; l != nil {
		return l
	}
	l := &lane{Lane: t.Lane(name), of: t, links: map[*link]struct{}{}}
	if l.From == nil {
		l.view = view{&table{store: c.store, keyed: l.Kind.Keyed()}, paramsOf(t.Node, t.Node)}
		if l.Stored() {
			l.origin = t.Name
		}
	} else {
		origin, _ := spec.Origin(c.all, *l.From)
		source := c.lane(c.types[origin.Name], l.From.Lane)
		l.origin, l.view = source.origin, source.seenAs(l.From.Node)
		if l.Kind == spec.Join || l.Reduce != "" {
			l.view = c.derive(l, l.view)
		}
	}
	l.id = newTemplate(l.terms, t.Node)
	t.lanes[name] = l
	return l
}

// seenAs returns the lane's view in the terms of a pattern that its type's own covers.
func (l *lane) seenAs(nodes spec.Pattern) view {
	terms := slices.Clone(l.terms)
	for i, term := range terms {
		if term.Param {
			terms[i] = nodes[slices.Index(l.of.Node, term)]
		}
	}
	return view{l.table, terms}
}

// derive makes the table of a join or a reduction. Agents that would see the same share a cell.
func (c compiler) derive(l *lane, source view) view {
	own := paramsOf(source.terms, l.of.Node)
	t := &table{store: c.store, keyed: l.Kind == spec.Join, derivation: derivation{
		source: source.table,
		takes:  source.terms,
		id:     newTemplate(own, source.terms),
		reduce: l.Reduce,
	}}
	if t.keyed {
		t.member = newTemplate(l.From.Node, source.terms)
	}
	origin := c.types[l.origin]
	origin.changing.Lock()
	defer origin.changing.Unlock()
	c.store.mu.Lock()
	defer c.store.mu.Unlock()
	c.store.visit(t.source, t.follow)
	source.table.derived = append(source.table.derived, t)
	return view{t, own}
}

// paramsOf returns the terms that are parameters of a pattern.
func paramsOf(terms, pattern spec.Pattern) spec.Pattern {
	return slices.DeleteFunc(slices.Clone(terms), func(s spec.Segment) bool { return !s.Param || !pattern.Has(s.Text) })
}

// A template makes one path, with slashes between its parts, of the parts of another.
type template []piece

// A piece is the other path's part with an index, or else text.
type piece struct {
	index int
	text  string
}

func newTemplate(to, from spec.Pattern) (t template) {
	for _, s := range to {
		if s.Param {
			t = append(t, piece{index: slices.Index(from, s)})
		} else {
			t = append(t, piece{index: -1, text: s.Text})
		}
	}
	return t
}

func (t template) fill(path string) string {
	parts := make([]string, 0, 8)
	for _, p := range t {
		if p.index >= 0 {
			p.text = part(path, p.index)
		}
		parts = append(parts, p.text)
	}
	return strings.Join(parts, "/")
}

func part(path string, index int) (text string) {
	for range index + 1 {
		text, path, _ = strings.Cut(path, "/")
	}
	return text
}
