package jolt

import (
	"errors"
	"strings"

	"github.com/leatstream/leat/internal/jsontree"
)

// A cardinality adjusts a value, then those within it.
type cardinality struct {
	wanted string // "ONE", "MANY" or nothing
	rules[*cardinality]
}

func (c *compiler) cardinality(spec *node) (operation, error) {
	root, err := c.cardinalityOf(spec)
	return func(r *Runner, doc *node) *node { return root.adjust(r, doc) }, err
}

func (c *compiler) cardinalityOf(spec *node) (*cardinality, error) {
	compiled := &cardinality{wanted: spec.Text()}
	if compiled.wanted == "ONE" || compiled.wanted == "MANY" {
		return compiled, nil
	}
	if spec.Kind() != jsontree.Object || spec.Len() == 0 {
		return nil, errors.New(`a cardinality must be "ONE", "MANY" or an object with keys`)
	}
	err := c.entries(spec, func(raw string, value *node) error {
		inner, err := c.cardinalityOf(value)
		switch {
		case err != nil:
			return err
		case !strings.Contains(raw, "@"):
			return compiled.add(plainKey(verbatim(raw)), inner)
		case raw != "@" || value.Kind() == jsontree.Object:
			return errors.New(`an @ in a cardinality must be the whole key, with the value "ONE" or "MANY"`)
		}
		compiled.wanted = inner.wanted
		return nil
	})
	if err != nil {
		return nil, err
	}
	return compiled, compiled.rank()
}

func (c *cardinality) adjust(r *Runner, value *node) *node {
	switch isArray := value.Kind() == jsontree.Array; {
	case c.wanted == "ONE" && isArray:
		value = orNull(value.At(0))
	case c.wanted == "ONE":
		return value // Jolt goes no deeper in this case
	case c.wanted == "MANY" && value == null:
		value = r.array()
	case c.wanted == "MANY" && !isArray:
		value = r.array(member{Value: value})
	}
	if len(c.literals)+len(c.computed) == 0 {
		return value
	}
	for i, m := range value.Members() {
		if picked := c.pick(r, r.keyAt(value, i), &r.unread); picked != nil {
			value.Members()[i].Value = picked.action.adjust(r, m.Value)
		}
	}
	return value
}
