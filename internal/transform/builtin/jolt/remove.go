package jolt

import (
	"errors"
	"strings"

	"github.com/leatstream/leat/internal/jsontree"
)

// A removal deletes what its key matches, or else descends into it.
type removal struct {
	key
	deletes bool
	within  []removal
}

func (c *compiler) remove(spec *node) (operation, error) {
	removals, err := c.removals(spec)
	return func(r *Runner, doc *node) *node {
		r.remove(removals, doc)
		return doc
	}, err
}

func (c *compiler) removals(spec *node) (removals []removal, err error) {
	err = c.alternatives(spec, func(raw string, value *node) (err error) {
		next := removal{key: plainKey(verbatim(raw))}
		switch {
		case value.Kind() == jsontree.Object:
			next.within, err = c.removals(value)
		case value.Kind() == jsontree.String && strings.TrimSpace(value.Text()) == "":
			next.deletes, err = true, c.spend(len(value.Text()))
		default:
			err = errors.New(`a value in a remove must be "" or an object`)
		}
		removals = append(removals, next)
		return err
	})
	return removals, err
}

// remove marks members first and drops them last, so that indexes stay as they were.
func (r *Runner) remove(removals []removal, container *node) {
	if !isContainer(container) {
		return
	}
	members, marked := container.Members(), false
	apply := func(removal *removal, i int) {
		if removal.deletes {
			members[i].Value, marked = nil, true
		} else {
			r.remove(removal.within, members[i].Value)
		}
	}
	r.spend(len(removals))
	for n := range removals {
		switch removal := &removals[n]; {
		case removal.kind == literalKey:
			if i := r.find(container, &removal.key); i >= 0 {
				apply(removal, i)
			}
		case removal.kind == anyKey || container.Kind() == jsontree.Object:
			for i := range members {
				if removal.matches(r, members[i].Key, &r.unread) {
					apply(removal, i)
				}
			}
		}
	}
	if marked {
		r.prune(container)
	}
}
