package avro

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/leatstream/leat/internal/jsontree"
)

// Decoder turns datums into JSON.
type Decoder struct {
	plan *plan
	size int
}

// NewDecoder returns a decoder of what writer wrote. The JSON has reader's shape, or writer's if reader is nil.
func NewDecoder(writer, reader *Schema, unions Unions) (*Decoder, error) {
	if reader != nil && reader.badDefault != nil {
		return nil, reader.badDefault
	}
	r := newResolver(unions)
	root, f := r.resolve(writer.root, cmp.Or(reader, writer).root)
	if f != nil {
		return nil, f.asError()
	}
	room := maxExpandedSize
	for read, c := range r.defaults {
		var err error
		if c.json, err = c.plan.appendJSON(nil, read.datum, room); err != nil {
			return nil, fmt.Errorf("the reader's defaults, as JSON, are over the limit of %d bytes or %d levels", maxExpandedSize, maxDepth)
		}
		room -= len(c.json)
	}
	return &Decoder{root, r.size() + maxExpandedSize - room}, nil
}

// Size estimates the bytes of memory that the decoder holds, besides its schemas.
func (d *Decoder) Size() int { return d.size }

// AppendJSON appends datum as compact JSON. On an error it returns dst as it was.
func (d *Decoder) AppendJSON(dst, datum []byte) ([]byte, error) {
	return d.plan.appendJSON(dst, datum, maxValueSize)
}

func (p *plan) appendJSON(dst, datum []byte, limit int) ([]byte, error) {
	d := decoding{cursor: newCursor(datum), end: len(dst) + limit}
	out := d.value(dst, p)
	d.stopped(out)
	if d.splices != nil {
		defer d.splices.release()
	}
	if err := d.finish(); err != nil {
		return dst, err
	}
	if d.splices != nil {
		out = d.splices.apply(out, len(dst))
	}
	return out, nil
}

// decoding is the work on one datum. Its methods append to out.
type decoding struct {
	cursor
	end     int      // the most that out may grow to
	splices *splices // nil until a record needs reordering
}

// stopped reports whether there has been a failure, which too much JSON is.
func (d *decoding) stopped(out []byte) bool {
	if len(out) > d.end {
		d.fail(d.at, "the JSON is over the limit of %d bytes", maxValueSize)
	}
	return d.err != nil
}

func (d *decoding) value(out []byte, p *plan) []byte {
	if p.writer.kind == unionKind {
		i := d.choice(p.writer, len(p.branches))
		if i < 0 {
			return out
		}
		p = p.branches[i]
	}
	if p.reader.kind == unionKind {
		if p.tagged {
			return d.tagged(out, p.inner)
		}
		p = p.inner
	}
	switch p.reader.kind {
	case booleanKind:
		return strconv.AppendBool(out, d.boolean())
	case intKind, longKind:
		return strconv.AppendInt(out, d.integer(p.writer.kind), 10)
	case floatKind:
		if p.writer.kind == longKind { // by way of a double it would be rounded twice
			return appendFloat(out, float64(float32(d.long())), 32)
		}
		return appendFloat(out, d.number(p.writer.kind), 32)
	case doubleKind:
		return appendFloat(out, d.number(p.writer.kind), 64)
	case stringKind:
		return d.quote(out, d.blob(p.writer))
	case bytesKind, fixedKind:
		b := d.blob(p.writer)
		if p.writer.kind == stringKind {
			d.text(b)
		}
		return appendBytes(out, b)
	case enumKind:
		if i := d.choice(p.writer, len(p.symbols)); i >= 0 {
			out = appendName(out, p.symbols[i])
		}
		return out
	case recordKind:
		return d.record(out, p)
	case arrayKind:
		return append(d.items(append(out, '['), p), ']')
	case mapKind:
		return append(d.items(append(out, '{'), p), '}')
	}
	return append(out, "null"...)
}

// quote appends the bytes just read as a string.
func (d *decoding) quote(out, text []byte) []byte {
	plainEnd := len(out) + len(text) + len(`""`)
	if out = jsontree.AppendString(out, view(text)); len(out) != plainEnd {
		d.text(text) // only now, since what is not UTF-8 gets escaped
	}
	return out
}

func (d *decoding) tagged(out []byte, p *plan) []byte {
	if !d.enter(0) {
		return out
	}
	out = append(appendName(append(out, '{'), p.reader.name), ':')
	out = append(d.value(out, p), '}')
	d.depth--
	return out
}

func (d *decoding) record(out []byte, p *plan) []byte {
	if !d.enter(len(p.writer.fields)) {
		return out
	}
	out = append(out, '{')
	if p.order != nil {
		d.mark(out)
	}
	for i := range p.fields {
		f := &p.fields[i]
		if f.skipped != nil {
			d.skip(f.skipped)
		} else {
			if f.position > 0 {
				out = append(out, ',')
			}
			out = append(appendName(out, f.name), ':')
			if f.constant != nil {
				out = append(out, f.constant.json...)
			} else {
				out = d.value(out, f.value)
			}
		}
		if d.stopped(out) {
			d.err = d.err.inField(f.name)
			return out
		}
		if p.order != nil {
			d.mark(out)
		}
	}
	if p.order != nil {
		d.splices.reorder(len(p.fields), p.order)
	}
	d.depth--
	return append(out, '}')
}

func (d *decoding) items(out []byte, p *plan) []byte {
	if !d.enter(0) {
		return out
	}
	var b block
	for i := 0; d.more(&b); i++ {
		if i > 0 {
			out = append(out, ',')
		}
		var key string
		if p.writer.kind == mapKind {
			if key = d.text(d.sized()); d.err != nil {
				return out
			}
			out = append(jsontree.AppendString(out, key), ':')
		}
		if out = d.value(out, p.inner); d.stopped(out) {
			d.err = d.err.inElement(p.writer, i, key)
			return out
		}
	}
	d.depth--
	return out
}

func (d *decoding) mark(out []byte) {
	if d.splices == nil {
		d.splices = spareSplices.Get().(*splices)
	}
	d.splices.mark(len(out))
}
