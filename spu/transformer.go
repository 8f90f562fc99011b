package spu

import (
	"context"
	"iter"
	"slices"
	"strings"

	"google.golang.org/grpc/mem"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/transform"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// runSize is about how many bytes of records go through a chain at a time.
const runSize = 256 << 10

// A transformer puts a subscription's records through the stream's chain. It has
// instances of its own, since modules may keep state, and starts them only when
// the partition has a record for them.
type transformer struct {
	*subscription
	chain *transform.Chain
}

func (t *transformer) open(ctx context.Context) (err error) {
	stages := slices.Clone(t.stream.stages)
	for i, accumulator := range t.spec.GetFrom().GetAccumulators() {
		if i < len(stages) {
			stages[i].Accumulator = accumulator
		}
	}
	if t.chain, err = transform.Open(ctx, stages); err != nil {
		return t.replica.Errorf(wire.TransformFailed, "%v", err)
	}
	return nil
}

func (t *transformer) close() {
	if t.chain != nil {
		t.chain.Close()
	}
}

// sendTransformed sends the chain's outputs for the wanted records in stored, or
// for as many as there is credit for. The rest are read again later, so a
// subscription that waits holds no records.
func (t *transformer) sendTransformed(ctx context.Context, stored mem.Buffer) error {
	defer stored.Free()
	if t.chain == nil {
		if err := t.open(ctx); err != nil {
			return err
		}
	}
	if t.stream.takesTurns() {
		defer t.chain.Rest()
	}
	for run, err := range t.runs(stored.ReadOnlyData()) {
		if err == nil {
			err = t.sendRun(ctx, run)
		}
		if err != nil || t.offset < run.next {
			return err
		}
	}
	return nil
}

// A run is the wanted records below next that come after the previous run.
type run struct {
	records []batch.Record
	next    int64
}

// runs decodes stored batches a run at a time. Each lasts until the next.
func (t *transformer) runs(stored []byte) iter.Seq2[run, error] {
	return func(yield func(run, error) bool) {
		records := t.stream.spu.runBuffers.Get().(*[]batch.Record)
		empty := func() { *records = slices.Delete(*records, 0, len(*records)) } // zeroes them, so they pin nothing
		defer t.stream.spu.runBuffers.Put(records)
		defer empty()
		var last batch.Batch
		for size := 0; len(stored) > 0; {
			last, stored, _ = batch.Cut(stored) // storage has verified them
			reader := last.Reader()
			for record := (batch.Record{}); reader.Next(&record) && record.Offset < t.below(); {
				if record.Offset < t.offset {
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
				yield(run{}, t.replica.Errorf(wire.Corrupt, "at offset %d: %v", last.BaseOffset(), err))
				return
			}
		}
		yield(run{*records, min(last.NextOffset(), t.below())}, nil)
	}
}

// sendRun puts a run through the chain. The position moves on whatever comes out.
func (t *transformer) sendRun(ctx context.Context, r run) error {
	for t.offset < r.next && t.credit.left() > 0 {
		result, fault := t.chain.Apply(ctx, r.records)
		reached := r.next
		if result.Consumed < len(r.records) {
			reached = r.records[result.Consumed].Offset
		}
		if reached > t.offset {
			if err := t.sendResult(result, r.records[:result.Consumed], reached); err != nil {
				return err
			}
		}
		if fault != nil {
			return t.replica.Errorf(wire.TransformFailed, "%v", fault)
		}
		r.records = r.records[result.Consumed:]
	}
	return nil
}

func (t *transformer) sendResult(result transform.Result, sources []batch.Record, next int64) error {
	response := &leatv1.ConsumeResponse{Next: t.positionAt(next)}
	response.Next.Accumulators = t.chain.Accumulators()
	if failure := result.Failure; failure != nil {
		response.Failure = &leatv1.StepFailure{
			Step:   failure.Step,
			Offset: failure.Offset,
			Reason: strings.ToValidUTF8(failure.Reason, "\uFFFD"),
			Record: encode(sources[len(sources)-1:], mem.NopBufferPool{}).ReadOnlyData(),
		}
	}
	return t.send(response, encode(result.Records, t.stream.spu.cfg.Pool))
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
