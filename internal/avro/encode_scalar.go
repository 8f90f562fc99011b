package avro

import (
	"encoding/binary"
	"math"
	"unicode/utf8"

	"github.com/leatstream/leat/internal/jsontree"
)

// takes reports whether JSON of a kind can ever be a value of t, which is not a union.
func (t *node) takes(k jsontree.Kind) bool {
	switch t.kind {
	case nullKind:
		return k == jsontree.Null
	case booleanKind:
		return k == jsontree.Bool
	case intKind, longKind:
		return k == jsontree.Number
	case floatKind, doubleKind:
		return k == jsontree.Number || k == jsontree.String
	case recordKind, mapKind:
		return k == jsontree.Object
	case arrayKind:
		return k == jsontree.Array
	}
	return k == jsontree.String || k == jsontree.Number && t.precision > 0
}

// scalar encodes a value of a kind that t takes.
func (e *encoding) scalar(t *node, v *jsontree.Node) *fault {
	text := v.Text()
	switch t.kind {
	case booleanKind:
		if e.out = append(e.out, 0); text == "true" {
			e.out[len(e.out)-1] = 1
		}
	case intKind, longKind:
		n, ok := parseInteger(text, t.kind)
		if !ok {
			return faultf("expected %s, but %.32s is not a whole number of %d bits", t, text, t.kind.bits())
		}
		e.out = binary.AppendVarint(e.out, n)
	case floatKind, doubleKind:
		return e.float(t, v)
	case stringKind:
		return e.text(text)
	case bytesKind, fixedKind:
		if v.Kind() == jsontree.Number {
			return e.decimal(t, text)
		}
		return e.bytes(t, text)
	case enumKind:
		i, ok := t.index[text]
		if !ok {
			return faultf("%s has no symbol %.64q", t, text)
		}
		e.long(i)
	}
	return nil
}

func (e *encoding) float(t *node, v *jsontree.Node) *fault {
	var f float64
	var ok bool
	if v.Kind() == jsontree.String {
		if f, ok = nonFinite[v.Text()]; !ok {
			return mismatch(t, v)
		}
	} else if f, ok = parseFloat(v.Text(), t.kind); !ok {
		return faultf("%.32s is out of range for a %s", v.Text(), t)
	}
	if t.kind == floatKind {
		e.out = binary.LittleEndian.AppendUint32(e.out, math.Float32bits(float32(f)))
	} else {
		e.out = binary.LittleEndian.AppendUint64(e.out, math.Float64bits(f))
	}
	return nil
}

func (e *encoding) text(text string) *fault {
	if !utf8.ValidString(text) {
		return faultf("the string has half of a surrogate pair, which UTF-8 cannot hold")
	}
	e.long(len(text))
	e.out = append(e.out, text...)
	return nil
}

func (e *encoding) bytes(t *node, text string) *fault {
	size := utf8.RuneCountInString(text)
	if t.kind == fixedKind && size != t.size {
		return faultf("%s needs a string of %d characters, one for each byte, not %d", t, t.size, size)
	}
	e.length(t, size)
	for _, r := range text {
		if r > math.MaxUint8 {
			return faultf("%s needs a string of the characters U+0000 to U+00FF, one for each byte, not %U", t, r)
		}
		e.out = append(e.out, byte(r))
	}
	return nil
}

func (e *encoding) decimal(t *node, text string) *fault {
	b, ok := parseDecimal(text, t)
	if !ok {
		return faultf("%.32s does not fit a decimal of %d digits, %d of them after the point", text, min(t.precision, maxDecimalDigits), t.scale)
	}
	e.steps -= len(b) / stepBytes
	e.length(t, len(b))
	e.out = append(e.out, b...)
	return nil
}

// length appends what goes before the contents of bytes or a fixed.
func (e *encoding) length(t *node, size int) {
	if t.kind == bytesKind && !t.unsized {
		e.long(size)
	}
}
