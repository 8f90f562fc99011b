package storage

import (
	"encoding/binary"
	"hash/crc32"
)

// Journal frames, the catalog, indexes and producer snapshots all come in one
// envelope, around a body of signed varints and byte strings:
//
//	| tag: 8 bytes | body length: uint32 | CRC-32C of body: uint32 | body |
const envelopeSize = 16

// A tag says what kind of body an envelope holds, and in which format.
type tag uint64

const (
	catalogTag   tag = 0x6c656174_63617431 // "leatcat1"
	indexTag     tag = 0x6c656174_69647831 // "leatidx1"
	markTag      tag = 0x6c656174_646d6731 // "leatdmg1"
	producersTag tag = 0x6c656174_70726431 // "leatprd1"
)

func checksum(body []byte) uint32 {
	return crc32.Checksum(body, crc32.MakeTable(crc32.Castagnoli))
}

// begins reports whether data starts like an envelope with this tag.
func (t tag) begins(data []byte) bool {
	return len(data) >= envelopeSize && tag(binary.BigEndian.Uint64(data)) == t
}

// unseal returns the body of the envelope that data begins with, if it is whole.
func (t tag) unseal(data []byte) (body []byte, ok bool) {
	if !t.begins(data) {
		return nil, false
	}
	size, sum := binary.BigEndian.Uint32(data[8:]), binary.BigEndian.Uint32(data[12:])
	if int64(size) > int64(len(data)-envelopeSize) {
		return nil, false
	}
	body = data[envelopeSize:][:size]
	return body, checksum(body) == sum
}

// An encoder builds an envelope.
type encoder struct{ buf []byte }

// newEncoder starts an envelope in buf, which may be nil.
func newEncoder(buf []byte) encoder {
	return encoder{append(buf[:0], make([]byte, envelopeSize)...)}
}

func (e *encoder) ints(values ...int64) {
	for _, v := range values {
		e.buf = binary.AppendVarint(e.buf, v)
	}
}

func (e *encoder) count(n int) { e.ints(int64(n)) }

func (e *encoder) bytes(data []byte) {
	e.count(len(data))
	e.buf = append(e.buf, data...)
}

func (e *encoder) logID(id LogID) { e.ints(int64(id.Topic), int64(id.Partition)) }

func (e *encoder) seal(t tag) []byte {
	body := e.buf[envelopeSize:]
	binary.BigEndian.PutUint64(e.buf, uint64(t))
	binary.BigEndian.PutUint32(e.buf[8:], uint32(len(body)))
	binary.BigEndian.PutUint32(e.buf[12:], checksum(body))
	return e.buf
}

// padTo extends data with zeros to a multiple of unit.
func padTo(data []byte, unit int) []byte {
	return append(data, make([]byte, roundUp(len(data), unit)-len(data))...)
}

func roundUp(n, unit int) int { return (n + unit - 1) / unit * unit }

// A decoder reads a body. After a failure it yields zeros, so that its user
// need only ask at the end.
type decoder struct {
	rest   []byte
	failed bool
}

// newDecoder reads the body of the envelope that data begins with.
func newDecoder(t tag, data []byte) *decoder {
	body, ok := t.unseal(data)
	if !ok {
		return &decoder{failed: true}
	}
	return &decoder{rest: body}
}

func (d *decoder) fail() { *d = decoder{failed: true} }

// done reports whether exactly the whole body was read.
func (d *decoder) done() bool { return !d.failed && len(d.rest) == 0 }

func (d *decoder) int() int64 {
	v, n := binary.Varint(d.rest)
	if n <= 0 {
		d.fail()
		return 0
	}
	d.rest = d.rest[n:]
	return v
}

// count reads the length of a list, which cannot exceed the bytes that are left.
func (d *decoder) count() int {
	n := d.int()
	if n < 0 || n > int64(len(d.rest)) {
		d.fail()
		return 0
	}
	return int(n)
}

func (d *decoder) bytes() []byte {
	n := d.count()
	data := d.rest[:n]
	d.rest = d.rest[n:]
	return data
}

func (d *decoder) logID() LogID { return LogID{Topic: uint64(d.int()), Partition: int32(d.int())} }

// decodeList reads a count and then that many items.
func decodeList[T any](d *decoder, item func(*decoder) T) []T {
	items := make([]T, d.count())
	for i := range items {
		items[i] = item(d)
	}
	return items
}
