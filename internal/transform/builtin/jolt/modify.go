package jolt

import (
	"errors"
	"strings"

	"github.com/leatstream/leat/internal/jsontree"
)

// A mode says when a modify may write. Each is the prefix that picks it for one key.
type mode byte

const (
	always    mode = '+'
	ifNull    mode = '~'
	ifMissing mode = '_'
)

func (m mode) allows(current *node) bool {
	return m == always || current == nil || m == ifNull && current == null
}

// An edit is the right side of an entry in a modify: expressions, or more entries.
type edit struct {
	depth       int
	mode        mode
	onlyPresent bool

	expressions []expression // the first with a result wins

	descends bool
	rules[*edit]
	shape     jsontree.Kind // Missing if the only key is *, which suits any
	lastIndex int
	exclusive bool // * leaves alone the elements that have entries of their own
}

func (c *compiler) modify(m mode) func(spec *node) (operation, error) {
	return func(spec *node) (operation, error) {
		root := &edit{mode: m}
		err := c.editBranch(root, spec, c.root(), m)
		return func(r *Runner, doc *node) *node {
			r.enterRoot(doc)
			root.descend(r, doc)
			return doc
		}, err
	}
}

func (c *compiler) editBranch(branch *edit, spec *node, s *scope, m mode) error {
	branch.depth, branch.descends, branch.lastIndex = s.depth, true, -1
	err := c.alternatives(spec, func(raw string, value *node) error {
		e := &edit{depth: s.depth + 1, mode: m}
		k, err := parseKey(e.cutMarks(raw), s)
		if err != nil {
			return err
		}
		if err := branch.admit(k, e); err != nil {
			return err
		}
		if value.Kind() == jsontree.Object && value.Len() > 0 {
			return c.editBranch(e, value, c.enter(s, k), m)
		}
		e.expressions, err = c.expressions(value, c.enter(s, k))
		return err
	})
	if err != nil {
		return err
	}
	branch.exclusive = branch.mode == ifMissing && branch.shape == jsontree.Array
	return branch.rank()
}

// cutMarks takes note of a key's prefix and suffix, and returns the rest.
func (e *edit) cutMarks(raw string) string {
	if len(raw) > 1 && !strings.HasSuffix(raw, `\?`) {
		raw, e.onlyPresent = strings.CutSuffix(raw, "?")
	}
	if raw != "" && (mode(raw[0]) == always || mode(raw[0]) == ifNull || mode(raw[0]) == ifMissing) {
		e.mode, raw = mode(raw[0]), raw[1:]
	}
	return raw
}

// admit adds an entry to a branch, whose shape its key may settle.
func (e *edit) admit(k key, entry *edit) error {
	shape := e.shape
	switch k.kind {
	case literalKey, patternKey:
		shape = jsontree.Object
	case indexKey:
		if shape = jsontree.Array; !entry.onlyPresent {
			e.lastIndex = max(e.lastIndex, k.index)
		}
	case anyKey:
	default:
		return errors.New("a key in a modify must be a name, a * pattern or an index; put a backslash before an @, $, # or & that is part of the name")
	}
	if e.shape != jsontree.Missing && e.shape != shape {
		return errors.New("one object in a modify cannot have both indexes and names or patterns")
	}
	e.shape = shape
	return e.add(k, entry)
}

// descend applies a branch to the value of its level, which is open.
func (e *edit) descend(r *Runner, container *node) {
	if !isContainer(container) || e.shape != jsontree.Missing && e.shape != container.Kind() {
		return
	}
	length, isArray := container.Len(), container.Kind() == jsontree.Array
	if isArray {
		r.pad(container, e.lastIndex)
	}
	valueAt := func(i int) *node {
		if value := container.At(i); !isArray || i < length || value != null {
			return value
		}
		return nil // padding counts as missing
	}
	for _, literal := range e.literals {
		if e.exclusive && len(e.computed) > 0 {
			break
		}
		i := r.find(container, &literal.key)
		literal.action.apply(r, container, place{literal.name, i}, valueAt(i))
	}
	// The length is read afresh, as a function may squash this very container.
	for i := 0; len(e.computed) > 0 && i < container.Len(); i++ {
		name, pick := r.keyAt(container, i), e.pickComputed
		if e.exclusive {
			pick = e.pick
		}
		if picked := pick(r, name, &r.levels[e.depth+1].captures); picked != nil {
			picked.action.apply(r, container, place{name, i}, valueAt(i))
		}
	}
}

// apply edits one place in parent, whose current value is nil if it is missing.
func (e *edit) apply(r *Runner, parent *node, at place, current *node) {
	if e.onlyPresent && current == nil {
		return
	}
	r.enter(e.depth, at.key, orNull(current))
	if e.descends {
		if isNull(current) && e.shape != jsontree.Missing && e.mode.allows(current) {
			current = r.container(e.shape)
			r.put(parent, at, current)
			r.enter(e.depth, at.key, current)
		}
		e.descend(r, current)
		return
	}
	for i := range e.expressions {
		if result := e.expressions[i].evaluate(r, current); result != nil {
			if e.mode.allows(current) && result != current {
				r.put(parent, at, r.clone(result))
			}
			return
		}
	}
}

func (r *Runner) put(parent *node, at place, value *node) {
	if parent.Kind() == jsontree.Object {
		r.scan(at.key)
		r.arena.Set(parent, at.key, value)
	} else if parent.At(at.index) != nil {
		parent.Members()[at.index].Value = value
	}
}
