package abi

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
)

// MaxStringBytes is the longest parameter name, parameter value or hint.
// Rust guests read a string's length as signed.
const MaxStringBytes = math.MaxInt16

var (
	errShort    = errors.New("it is shorter than its counts and lengths claim")
	errVarint   = errors.New("it has a broken varint")
	errPresence = errors.New("it has a presence byte that is neither 0 nor 1")
)

func appendInt32(dst []byte, n int) []byte { return binary.BigEndian.AppendUint32(dst, uint32(n)) }

func appendInt64(dst []byte, n int64) []byte { return binary.BigEndian.AppendUint64(dst, uint64(n)) }

func appendBlob(dst, b []byte) []byte { return append(appendInt32(dst, len(b)), b...) }

// appendString cuts s to MaxStringBytes.
func appendString(dst []byte, s string) []byte {
	s = s[:min(len(s), MaxStringBytes)]
	return append(binary.BigEndian.AppendUint16(dst, uint16(len(s))), s...)
}

func appendKeyValue(dst, key, value []byte) []byte {
	if key == nil {
		dst = append(dst, 0)
	} else {
		dst = append(binary.AppendVarint(append(dst, 1), int64(len(key))), key...)
	}
	return append(binary.AppendVarint(dst, int64(len(value))), value...)
}

func keyValueSize(key, value []byte) int {
	size := 1 + varintSize(int64(len(value))) + len(value)
	if key != nil {
		size += varintSize(int64(len(key))) + len(key)
	}
	return size
}

func varintSize(n int64) int {
	zigzag := uint64(n<<1) ^ uint64(n>>63)
	return (bits.Len64(zigzag|1) + 6) / 7
}

// A reader remembers its first error, and yields zeros from then on.
type reader struct {
	buf []byte
	pos int
	err error
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
	r.pos = len(r.buf)
}

// take returns n bytes with no spare capacity, so that an append cannot overwrite
// what follows them.
func (r *reader) take(n int64) []byte {
	if n < 0 || n > int64(len(r.buf)-r.pos) {
		r.fail(errShort)
		return nil
	}
	start := r.pos
	r.pos += int(n)
	return r.buf[start:r.pos:r.pos]
}

func (r *reader) byte() byte {
	if r.pos == len(r.buf) {
		r.fail(errShort)
		return 0
	}
	r.pos++
	return r.buf[r.pos-1]
}

// fixed reads an unsigned number that is width bytes long.
func (r *reader) fixed(width int64) (n int64) {
	for _, b := range r.take(width) {
		n = n<<8 | int64(b)
	}
	return n
}

func (r *reader) varint() int64 {
	n, size := binary.Varint(r.buf[r.pos:])
	if size <= 0 {
		r.fail(errVarint)
		return 0
	}
	r.pos += size
	return n
}

func (r *reader) present() bool {
	b := r.byte()
	if b > 1 {
		r.fail(errPresence)
	}
	return b == 1
}

func (r *reader) blob() []byte { return r.take(r.fixed(4)) }

func (r *reader) string() string { return string(r.take(r.fixed(2))) }

func (r *reader) keyValue() (key, value []byte) {
	if r.present() {
		key = r.take(r.varint())
	}
	return key, r.take(r.varint())
}
