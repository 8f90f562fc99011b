//go:build cgo

package wasm

import (
	"slices"

	"github.com/leatstream/leat/internal/transform"
	"github.com/leatstream/leat/smartmodule/abi"
)

// callBytes is how much input goes into one call, unless one record is larger.
const callBytes = 128 << 10

// batchLen returns how many records at the front of in can share an input.
func (s *step) batchLen(in []transform.Record) int {
	if s.module.kind.wire == abi.ArrayMap || s.suspect > 0 {
		return 1
	}
	fits := func(delta int64) bool { return -abi.MaxDelta <= delta && delta <= abi.MaxDelta }
	// Where records may be dropped, only their offsets tell them apart.
	mustRise := !s.module.kind.oneToOne()
	bytes := 0
	for i := range in {
		r := &in[i]
		bytes += len(r.Key) + len(r.Value)
		if i > 0 && (bytes > callBytes || !fits(r.Offset-in[0].Offset) || !fits(r.Timestamp-in[0].Timestamp) ||
			mustRise && r.Offset <= in[i-1].Offset) {
			return i
		}
	}
	return len(in)
}

// encodeSingly fills s.inputs from the front of in, with an input for each record.
func (s *step) encodeSingly(in []transform.Record, kind abi.Kind, accumulator []byte) {
	s.inputs = s.inputs[:0]
	for i := 0; i < len(in) && len(s.inputs) < callBytes; i++ {
		s.inputs = s.appendInput(s.inputs, in[i:i+1], kind, accumulator)
	}
}

func (s *step) appendInput(dst inputs, records []transform.Record, kind abi.Kind, accumulator []byte) inputs {
	input := &s.input
	input.BaseOffset, input.BaseTimestamp, input.Accumulator = records[0].Offset, records[0].Timestamp, accumulator
	input.Records = slices.Grow(input.Records[:0], len(records))[:len(records)]
	for i := range records {
		from, to := &records[i], &input.Records[i]
		to.OffsetDelta, to.TimestampDelta = from.Offset-input.BaseOffset, from.Timestamp-input.BaseTimestamp
		to.Key, to.Value = from.Key, from.Value
	}
	return dst.add(func(dst []byte) []byte { return input.Append(dst, kind, s.module.version) })
}
