package spu

import (
	"context"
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
	run   []batch.Record
}

func (t *transformer) open(ctx context.Context) (err error) {
	stages := slices.Clone(t.stream.stages)
	for i, accumulator := range t.spec.GetFrom().GetAccumulators() {
		if i < len(stages) {
			stages[i].Accumulator = accumulator
		}
	}
	if t.chain, err = transform.Open(ctx, stages); err != nil {
		return t.partition.errorf(wire.TransformFailed, "%v", err)
	}
	return nil
}

func (t *transformer) close() {
	if t.chain != nil {
		t.chain.Close()
	}
}

// sendTransformed sends the chain's outputs for all the wanted records in stored.
func (t *transformer) sendTransformed(ctx context.Context, stored mem.Buffer) error {
	defer stored.Free()
	if t.chain == nil {
		if err := t.open(ctx); err != nil {
			return err
		}
	}

	var next int64
	size := 0
	for rest := stored.ReadOnlyData(); len(rest) > 0; {
		b, after, err := batch.Cut(rest)
		if err != nil {
			return t.partition.explain(err)
		}
		rest, next = after, b.NextOffset()
		reader := b.Reader()
		for record := (batch.Record{}); reader.Next(&record) && record.Offset < t.below(); {
			if record.Offset < t.offset {
				continue
			}
			t.run = append(t.run, record)
			if size += record.MaxEncodedSize(); size >= runSize {
				if err := t.flush(ctx, record.Offset+1); err != nil {
					return err
				}
				size = 0
			}
		}
		if err := reader.Err(); err != nil {
			return t.partition.errorf(wire.Corrupt, "at offset %d: %v", b.BaseOffset(), err)
		}
	}
	return t.flush(ctx, next)
}

// flush puts the gathered run through the chain, after which the position is next
// whatever came out.
func (t *transformer) flush(ctx context.Context, next int64) error {
	run := t.run
	t.run = t.run[:0]
	defer clear(run)
	for t.offset < min(next, t.below()) {
		if err := t.awaitTurn(ctx); err != nil {
			return err
		}
		var result transform.Result
		var fault error
		if len(run) > 0 {
			result, fault = t.chain.Apply(ctx, run)
		}
		reached := next
		if result.Consumed < len(run) {
			reached = run[result.Consumed].Offset
		}
		if reached > t.offset {
			if err := t.sendResult(result, run[:result.Consumed], reached); err != nil {
				return err
			}
		}
		if fault != nil {
			return t.partition.errorf(wire.TransformFailed, "%v", fault)
		}
		run = run[result.Consumed:]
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
