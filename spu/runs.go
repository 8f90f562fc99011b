package spu

import (
	"iter"
	"slices"

	"google.golang.org/grpc/mem"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/wire"
)

// runSize is about how many bytes of records go through a chain at a time.
const runSize = 256 << 10

// A run is the wanted records below next that come after the previous run.
type run struct {
	records []batch.Record
	next    int64
}

// runs decodes a range of offsets in stored batches, a run at a time. Each lasts until the next.
func (s *subscription) runs(stored []byte, from, below int64) iter.Seq2[run, error] {
	return func(yield func(run, error) bool) {
		records := s.stream.spu.runBuffers.Get().(*[]batch.Record)
		empty := func() { *records = slices.Delete(*records, 0, len(*records)) } // zeroes them, so they pin nothing
		defer s.stream.spu.runBuffers.Put(records)
		defer empty()
		next := from
		for size := 0; len(stored) > 0 && next < below; {
			var b batch.Batch
			b, stored, _ = batch.Cut(stored) // storage has verified them
			reader := b.Reader()
			for record := (batch.Record{}); reader.Next(&record) && record.Offset < below; {
				if record.Offset < from {
					continue
				}
				*records = append(*records, record)
				if size += record.MaxEncodedSize(); size >= runSize {
					if !yield(run{*records, record.Offset + 1}, nil) {
						return
					}
					empty()
					size = 0
				}
			}
			if err := reader.Err(); err != nil {
				yield(run{}, s.replica.Errorf(wire.Corrupt, "at offset %d: %v", b.BaseOffset(), err))
				return
			}
			next = min(b.NextOffset(), below)
		}
		yield(run{*records, next}, nil)
	}
}

// encode returns the records as one batch, or as no bytes if there are none.
func encode(records []batch.Record, pool mem.BufferPool) mem.Buffer {
	if len(records) == 0 {
		return mem.SliceBuffer(nil)
	}
	size := batch.HeaderSize
	for i := range records {
		size += records[i].MaxEncodedSize()
	}
	memory := pool.Get(size)
	var builder batch.Builder
	builder.Reset(*memory)
	for i := range records {
		builder.Add(&records[i])
	}
	encoded := builder.Finish()
	encoded.Seal(batch.Anonymous())
	*memory = encoded
	return mem.NewBuffer(memory, pool)
}
