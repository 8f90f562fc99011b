package avro

import (
	"encoding/binary"
	"fmt"
	"sync"

	"github.com/leatstream/leat/internal/jsontree"
)

// Trying one branch of a union after another is the only work that the sizes of the JSON
// and the datum do not bound. A step is a value, a key or stepBytes of text.
const (
	freeSteps    = 1 << 16
	stepsPerByte = 64
	stepBytes    = 16
	// Nothing can interrupt the work on one value, so these hold whatever its size.
	maxSteps   = 1 << 26
	maxMisfits = 1 << 20
)

// Encoder turns JSON into datums.
type Encoder struct {
	writer *Schema
	unions Unions
}

// NewEncoder returns an encoder of writer's datums.
func NewEncoder(writer *Schema, unions Unions) *Encoder { return &Encoder{writer, unions} }

var arenas = sync.Pool{New: func() any { return new(jsontree.Arena) }}

// AppendDatum appends the datum for one JSON value. On an error it returns dst as it was.
// A field that the JSON lacks takes its default, or else null if its type allows that.
func (e *Encoder) AppendDatum(dst, json []byte) ([]byte, error) {
	if e.writer.badDefault != nil {
		return dst, e.writer.badDefault
	}
	arena := arenas.Get().(*jsontree.Arena)
	defer arenas.Put(arena)
	defer arena.Reset()
	value, err := arena.Parse(json)
	if err != nil {
		return dst, err
	}
	work := encoding{out: dst, start: len(dst), room: maxValueSize, steps: min(freeSteps+stepsPerByte*len(json), maxSteps), tagged: e.unions == Tagged}
	if f := work.value(e.writer.root, value); f != nil {
		return dst, f.asError()
	}
	// Defaults and nulls can take a datum past the limits on depth and on values.
	if err := e.writer.Validate(work.out[len(dst):]); err != nil {
		return dst, fmt.Errorf("the datum could not be read back: %w", err)
	}
	return work.out, nil
}

// encoding is the work on one JSON value, or on all of a schema's defaults.
type encoding struct {
	out         []byte
	start, room int // where the datum starts in out, and the most that it may take
	steps       int // left
	tagged      bool

	trials  int  // unions that are trying a branch
	gaps    bool // the outermost of them has to write its value again, once it has a branch
	misfits int  // branches that were tried in vain
	choices map[trial]choice

	inSchema bool // the values are defaults, for which other libraries allow no shortcuts
	depth    int  // of defaults within defaults
}

func (e *encoding) long(n int) { e.out = binary.AppendVarint(e.out, int64(n)) }

// check returns a fault if a limit has been passed.
func (e *encoding) check() *fault {
	size := len(e.out) - e.start
	switch {
	case size <= e.room && e.steps+min(valuesPerByte*size, maxSteps) >= 0 && e.misfits <= maxMisfits:
		return nil
	case e.inSchema:
		return limitf("the schema's defaults are over the limit of %d bytes, or take too long to match to their types", maxDefaultsSize)
	case size > e.room:
		return limitf("the datum is over the limit of %d bytes", maxValueSize)
	}
	return limitf("the JSON takes too long to match to the schema; name each union's branch with tagged unions")
}

func (e *encoding) value(t *node, v *jsontree.Node) (f *fault) {
	e.steps -= 1 + len(v.Text())/stepBytes
	switch {
	case t.kind == unionKind:
		f = e.union(t, v)
	case !t.takes(v.Kind()) || e.inSchema && t.precision > 0 && v.Kind() == jsontree.Number:
		f = mismatch(t, v)
	case t.kind == recordKind:
		f = e.record(t, v)
	case t.items != nil:
		f = e.items(t, v)
	default:
		f = e.scalar(t, v)
	}
	if f != nil && f.final {
		return f
	}
	if limit := e.check(); limit != nil {
		return limit
	}
	return f
}

func mismatch(t *node, v *jsontree.Node) *fault {
	return faultf("expected %s, but found %s", t, v.Kind())
}

func (e *encoding) record(t *node, v *jsontree.Node) *fault {
	members, inOrder := v.Members(), true
	for i, member := range members {
		e.steps -= 1 + len(member.Key)/stepBytes
		if i < len(t.fields) && t.fields[i].name == member.Key {
			continue
		}
		if _, known := t.index[member.Key]; !known {
			return faultf("%s has no field %.64q", t, member.Key)
		}
		inOrder = false
	}
	for i, fd := range t.fields {
		value := v.At(i)
		if !inOrder {
			value = v.Get(fd.name)
		}
		var f *fault
		if value != nil {
			f = e.value(fd.typ, value)
		} else {
			f = e.absent(fd)
		}
		if f != nil {
			return f.inField(fd.name)
		}
	}
	return nil
}

func (e *encoding) absent(fd *field) *fault {
	e.steps--
	if fd.fallback == nil {
		if !fd.typ.nullable() || e.inSchema {
			return faultf("it is missing, and has no default")
		}
		return e.value(fd.typ, jsontree.NullNode())
	}
	if f := e.prepare(fd); f != nil {
		return f
	}
	e.out = append(e.out, fd.datum...)
	return e.check()
}

func (e *encoding) items(t *node, v *jsontree.Node) *fault {
	if v.Len() > 0 {
		e.long(v.Len())
	}
	for i, member := range v.Members() {
		var f *fault
		if t.kind == mapKind {
			e.steps -= len(member.Key) / stepBytes
			f = e.text(member.Key)
		}
		if f == nil {
			f = e.value(t.items, member.Value)
		}
		if f != nil {
			return f.inElement(t, i, member.Key)
		}
	}
	e.long(0)
	return nil
}
