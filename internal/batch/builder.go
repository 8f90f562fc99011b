package batch

import (
	"encoding/binary"
	"slices"
)

// A Builder encodes records into a batch. The zero value is ready to use.
type Builder struct {
	buf   []byte
	count int

	baseOffset, lastOffset      int64
	baseTimestamp, maxTimestamp int64
}

// Reset empties the builder, and has it build in buf for as long as that is
// large enough.
func (b *Builder) Reset(buf []byte) { *b = Builder{buf: buf[:0]} }

// Count is the number of records added.
func (b *Builder) Count() int { return b.count }

// Size is the number of bytes built so far, before compression.
func (b *Builder) Size() int { return len(b.buf) }

// Add copies a record into the batch. Offsets must not decrease; a producer
// numbers its records from zero.
func (b *Builder) Add(r *Record) {
	if b.count == 0 {
		b.buf = append(b.buf, make([]byte, HeaderSize)...)
		b.baseOffset, b.baseTimestamp, b.maxTimestamp = r.Offset, r.Timestamp, r.Timestamp
	}
	b.count++
	b.lastOffset = r.Offset
	b.maxTimestamp = max(b.maxTimestamp, r.Timestamp)

	timestampDelta, offsetDelta := r.Timestamp-b.baseTimestamp, r.Offset-b.baseOffset
	size := 1 + varintSize(timestampDelta) + varintSize(offsetDelta) +
		fieldSize(len(r.Key)) + fieldSize(len(r.Value)) + varintSize(int64(len(r.Headers)))
	for _, h := range r.Headers {
		size += fieldSize(len(h.Key)) + fieldSize(len(h.Value))
	}

	buf := slices.Grow(b.buf, fieldSize(size))
	buf = binary.AppendVarint(buf, int64(size))
	buf = append(buf, 0) // attributes, unused
	buf = binary.AppendVarint(buf, timestampDelta)
	buf = binary.AppendVarint(buf, offsetDelta)
	buf = appendField(buf, r.Key)
	buf = appendField(buf, r.Value)
	buf = binary.AppendVarint(buf, int64(len(r.Headers)))
	for _, h := range r.Headers {
		buf = binary.AppendVarint(buf, int64(len(h.Key)))
		buf = append(buf, h.Key...)
		buf = appendField(buf, h.Value)
	}
	b.buf = buf
}

// Finish returns the batch, which has at least one record, and resets the
// builder. The batch is complete once it has been sealed.
func (b *Builder) Finish() Batch {
	done := Batch(b.buf)
	done[atMagic] = magic
	done.setInt64(atBaseOffset, b.baseOffset)
	done.setInt32(atLastOffsetDelta, int32(b.lastOffset-b.baseOffset))
	done.setInt64(atBaseTimestamp, b.baseTimestamp)
	done.setInt64(atMaxTimestamp, b.maxTimestamp)
	done.setInt32(atCount, int32(b.count))
	b.Reset(nil)
	return done
}

func appendField(buf, field []byte) []byte {
	if field == nil {
		return binary.AppendVarint(buf, -1)
	}
	return append(binary.AppendVarint(buf, int64(len(field))), field...)
}
