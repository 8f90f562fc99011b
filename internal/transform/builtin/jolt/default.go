package jolt

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/leatstream/leat/internal/jsontree"
)

// A filling is a default: a constant, or a container with defaults of its own.
type filling struct {
	constant  *node
	shape     jsontree.Kind
	lastIndex int
	entries   []fillingEntry // in the order in which they apply
}

type fillingEntry struct {
	reach   reach
	written string
	keys    []key
	*filling
}

// reach is which keys a default's entry applies to.
type reach uint8

const (
	oneKey      reach = iota // even if it is missing
	presentKeys              // a|b
	everyKey                 // *
)

func (c *compiler) defaults(spec *node) (operation, error) {
	forObject, err := c.filling(spec, jsontree.Object)
	if err != nil {
		return nil, err
	}
	forArray, err := c.filling(spec, jsontree.Array)
	if c.steps > maxCompileSteps {
		return nil, err
	}
	return func(r *Runner, doc *node) *node {
		root := forObject
		if doc.Kind() == jsontree.Array {
			if root = forArray; root == nil {
				panic(abandoned{errors.New("the document is an array, but the keys of the default are not indexes or *")})
			}
		}
		root.fill(r, &doc)
		return doc
	}, nil
}

func (c *compiler) filling(spec *node, shape jsontree.Kind) (*filling, error) {
	if spec.Kind() != jsontree.Object {
		return &filling{constant: spec}, nil
	}
	f := &filling{shape: shape, lastIndex: -1}
	err := c.entries(spec, func(raw string, value *node) (err error) {
		entry, inner := fillingEntry{written: raw}, jsontree.Object
		if name, ok := strings.CutSuffix(raw, "[]"); ok {
			entry.written, inner = name, jsontree.Array
		}
		if err := entry.readKeys(shape); err != nil {
			return err
		}
		if entry.reach == oneKey {
			f.lastIndex = max(f.lastIndex, entry.keys[0].index)
		}
		entry.filling, err = c.filling(value, inner)
		f.entries = append(f.entries, entry)
		return cmp.Or(err, c.spend(stepsPerByte*len(entry.keys)))
	})
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(f.entries, func(a, b fillingEntry) int {
		if a.reach != presentKeys || b.reach != presentKeys {
			return cmp.Compare(a.reach, b.reach)
		}
		return cmp.Or(cmp.Compare(len(a.keys), len(b.keys)), compareUTF16(a.written, b.written))
	})
	return f, nil
}

func (e *fillingEntry) readKeys(within jsontree.Kind) error {
	switch {
	case e.written == "*":
		e.reach = everyKey
		return nil
	case strings.Contains(e.written, "*"):
		return errors.New("a * in a default must be the whole key")
	case strings.Contains(e.written, "|"):
		e.reach = presentKeys
	}
	for _, name := range splitAlternatives(e.written) {
		k := plainKey(verbatim(name))
		if within == jsontree.Array && k.index < 0 {
			return fmt.Errorf("the keys of an array must be indexes or *, not %.80q", name)
		}
		e.keys = append(e.keys, k)
	}
	return nil
}

func (f *filling) fill(r *Runner, slot **node) {
	r.spend(1 + len(f.entries))
	if f.constant != nil {
		if *slot == null {
			*slot = r.clone(f.constant)
		}
		return
	}
	if *slot == null {
		*slot = r.container(f.shape)
	}
	container := *slot
	if container.Kind() != f.shape {
		return
	}
	if f.shape == jsontree.Array {
		r.pad(container, f.lastIndex)
	}
	for _, entry := range f.entries {
		if entry.reach == everyKey {
			for i := range container.Members() {
				entry.fill(r, &container.Members()[i].Value)
			}
		}
		for k := range entry.keys {
			if i := r.find(container, &entry.keys[k]); i >= 0 {
				entry.fill(r, &container.Members()[i].Value)
			} else if entry.reach == oneKey {
				entry.fill(r, r.arena.Slot(container, entry.written))
			}
		}
	}
}
