package avro

import (
	"fmt"

	"github.com/leatstream/leat/internal/jsontree"
)

// defaultsSteps bounds the work on all of a schema's defaults.
const defaultsSteps = 1 << 22

// progress is how far a field's default has come on its way to being a datum.
type progress uint8

const (
	waiting progress = iota
	started
	encoded
)

// encodeDefaults checks the defaults of a schema whose types are all known, and returns the size of their datums.
func encodeDefaults(fields []*field) (size int, err error) {
	e := encoding{room: maxDefaultsSize, steps: defaultsSteps, inSchema: true}
	for _, fd := range fields {
		if f := e.prepare(fd); f != nil {
			return maxDefaultsSize - e.room, fmt.Errorf("the default of field %s is not valid: %w", fd.name, f.asError())
		}
	}
	return maxDefaultsSize - e.room, nil
}

// prepare encodes a field's default, unless that is done. One default can need another, by leaving out its field.
func (e *encoding) prepare(fd *field) *fault {
	switch {
	case fd.progress == encoded:
		return nil
	case fd.progress == started:
		return limitf("the default contains itself")
	case e.depth+nesting(fd.fallback) > maxDepth:
		return limitf("the value is nested more than %d deep", maxDepth)
	}
	inner := encoding{room: e.room - len(e.out), steps: e.steps, inSchema: true, depth: e.depth + nesting(fd.fallback)}
	fd.progress = started
	f := inner.value(fd.typ, fd.fallback)
	if f == nil {
		c := newCursor(inner.out)
		allowed := c.values
		c.skip(fd.typ)
		f, inner.steps = c.err, inner.steps-(allowed-c.values)
	}
	if f != nil {
		f.final = true // no other branch of an outer default makes this one valid
		return f
	}
	fd.datum, fd.progress = inner.out, encoded
	e.room, e.steps = inner.room+len(e.out)-len(inner.out), inner.steps
	return nil
}

// nesting counts the levels of a JSON value.
func nesting(v *jsontree.Node) (levels int) {
	for _, member := range v.Members() {
		levels = max(levels, nesting(member.Value))
	}
	return levels + 1
}
