package avro

import (
	"encoding/binary"
	"math"
	"unicode/utf8"
	"unsafe"
)

// A cursor reads the binary encoding. After a failure its methods return zeros, and err keeps the first cause.
type cursor struct {
	data   []byte
	at     int
	depth  int
	values int // how many more it will read
	err    *fault
}

func newCursor(datum []byte) cursor {
	return cursor{data: datum, values: valuesIn(len(datum))}
}

func (c *cursor) fail(at int, format string, args ...any) {
	if c.err == nil {
		c.err = faultf(format, args...)
		c.err.at = at
	}
}

// finish returns the error of a cursor that should have read all of its data.
func (c *cursor) finish() error {
	if left := len(c.data) - c.at; left > 0 {
		c.fail(c.at, "the value ends here, with %d of %d bytes left over; check the schema and the framing", left, len(c.data))
	}
	return c.err.asError()
}

func (c *cursor) long() int64 {
	if c.at < len(c.data) && c.data[c.at] < 0x80 { // as most lengths and positions are
		c.at++
		return unzigzag(uint64(c.data[c.at-1]))
	}
	raw, size := binary.Uvarint(c.data[c.at:])
	if size <= 0 {
		if size == 0 {
			c.fail(c.at, "the data ends too soon")
		} else {
			c.fail(c.at, "a number has more than 64 bits")
		}
		return 0
	}
	c.at += size
	return unzigzag(raw)
}

func unzigzag(raw uint64) int64 { return int64(raw>>1) ^ -int64(raw&1) }

// integer reads an int or a long.
func (c *cursor) integer(k kind) int64 {
	at := c.at
	n := c.long()
	if k == intKind && n != int64(int32(n)) {
		c.fail(at, "%d is out of range for an int", n)
	}
	return n
}

// take returns the next n bytes, of a value that starts at the given byte.
func (c *cursor) take(start int, n int64) []byte {
	if left := len(c.data) - c.at; uint64(n) > uint64(left) {
		if n < 0 {
			c.fail(start, "a length of %d is negative", n)
		} else {
			c.fail(start, "the data ends too soon: a value needs %d bytes, and has %d", n, left)
		}
		return nil
	}
	c.at += int(n)
	return c.data[c.at-int(n) : c.at]
}

func (c *cursor) boolean() bool {
	b := c.take(c.at, 1)
	if b != nil && b[0] > 1 {
		c.fail(c.at-1, "a boolean must be 0 or 1, not %d", b[0])
	}
	return b != nil && b[0] == 1
}

// number reads any of the four kinds of number.
func (c *cursor) number(k kind) float64 {
	switch k {
	case floatKind:
		if b := c.take(c.at, 4); b != nil {
			return float64(math.Float32frombits(binary.LittleEndian.Uint32(b)))
		}
	case doubleKind:
		if b := c.take(c.at, 8); b != nil {
			return math.Float64frombits(binary.LittleEndian.Uint64(b))
		}
	default:
		return float64(c.integer(k))
	}
	return 0
}

// sized reads a length and that many bytes.
func (c *cursor) sized() []byte {
	at := c.at
	return c.take(at, c.long())
}

// blob reads bytes, a fixed or a string.
func (c *cursor) blob(t *node) []byte {
	switch {
	case t.kind == fixedKind:
		return c.take(c.at, int64(t.size))
	case t.unsized:
		return c.take(c.at, int64(len(c.data)-c.at))
	}
	return c.sized()
}

// text checks the bytes just read, and returns them without a copy.
func (c *cursor) text(b []byte) string {
	if !utf8.Valid(b) {
		c.fail(c.at-len(b), "the string is not UTF-8")
		return ""
	}
	return view(b)
}

// choice reads the position of one of t's n symbols or branches. It is -1 after a failure.
func (c *cursor) choice(t *node, n int) int {
	at := c.at
	i := c.long()
	if uint64(i) >= uint64(n) {
		c.fail(at, "%s has nothing at position %d", t, i)
	}
	if c.err != nil {
		return -1
	}
	return int(i)
}

// spend accounts for values that are about to be read.
func (c *cursor) spend(at int, values uint64) bool {
	if values > uint64(max(c.values, 0)) {
		return c.failAtLimit(at)
	}
	c.values -= int(values)
	return true
}

// enter goes into a value that holds others. The caller decrements depth when it is done.
func (c *cursor) enter(fields int) bool {
	c.depth++
	c.values -= fields
	return c.depth <= maxDepth && c.values >= 0 || c.failAtLimit(c.at)
}

// failAtLimit returns false.
func (c *cursor) failAtLimit(at int) bool {
	if c.depth > maxDepth {
		c.fail(at, "the value is nested more than %d deep", maxDepth)
	}
	c.fail(at, "the data claims more values than its size allows, which is %d and %d for each byte, up to %d", freeValues, valuesPerByte, maxValues)
	return false
}

// A block is the part of an array or a map that is being read.
type block struct {
	left int // items
	end  int // where it says that it ends, or zero
}

// more reports whether another item follows.
func (c *cursor) more(b *block) bool {
	if b.left == 0 {
		c.nextBlock(b)
	}
	b.left--
	return b.left >= 0
}

func (c *cursor) nextBlock(b *block) {
	if b.end != 0 && b.end != c.at {
		c.fail(c.at, "a block of items ends here, but its size says byte %d", b.end)
	}
	at := c.at
	n := c.long()
	if b.end = 0; n < 0 {
		size := len(c.sized())
		n, b.end, c.at = -n, c.at, c.at-size
	}
	if c.err == nil && c.spend(at, uint64(n)) {
		b.left = int(n)
	}
}

func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
