package abi

import (
	"encoding/binary"
	"errors"
	"math"
)

// MaxDelta bounds a record's deltas in both directions: Rust guests write larger
// ones back wrongly.
const MaxDelta = math.MaxInt32

// ErrTooManyRecords means that a list claims more records than its reader allows.
var ErrTooManyRecords = errors.New("it has too many records")

var errRecordLength = errors.New("it has a record that misstates its length")

// Record is a record as a guest sees it. It has no headers and its value is never
// null, but a nil Key differs from an empty one.
//
//	varint  length of the rest
//	u8      attributes, 0
//	varint  timestamp delta
//	varint  offset delta
//	u8      1 if a key follows, as a varint length and bytes
//	varint  length of the value, and its bytes
//	varint  header count, 0
type Record struct {
	OffsetDelta    int64
	TimestampDelta int64 // ms
	Key, Value     []byte
}

func appendRecord(dst []byte, r *Record) []byte {
	size := 2 + varintSize(r.TimestampDelta) + varintSize(r.OffsetDelta) + keyValueSize(r.Key, r.Value)
	dst = append(binary.AppendVarint(dst, int64(size)), 0)
	dst = binary.AppendVarint(dst, r.TimestampDelta)
	dst = binary.AppendVarint(dst, r.OffsetDelta)
	return append(appendKeyValue(dst, r.Key, r.Value), 0)
}

// records reads an i32 count of at most limit, and appends that many records to dst.
func (r *reader) records(dst []Record, limit int) []Record {
	count := r.fixed(4)
	if count > int64(len(r.buf)) {
		r.fail(errShort)
	} else if count > int64(limit) {
		r.fail(ErrTooManyRecords)
	}
	for ; count > 0 && r.err == nil; count-- {
		size := r.varint()
		start := r.pos
		r.byte() // attributes
		timestampDelta, offsetDelta := r.varint(), r.varint()
		key, value := r.keyValue()
		r.varint() // header count
		if int64(r.pos-start) != size {
			r.fail(errRecordLength)
		}
		dst = append(dst, Record{OffsetDelta: offsetDelta, TimestampDelta: timestampDelta, Key: key, Value: value})
	}
	return dst
}
