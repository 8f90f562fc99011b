package chains

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/transform"
)

// jobBytes is about how much input one lane takes at a time.
const jobBytes = 64 << 10

// Run puts records through the chain, on several cores if that is stateless. It gives emit
// their outputs one at a time and in order, each valid during the call. The caller numbers
// its records with rising offsets, which their outputs and errors keep. The first done of
// them have been dealt with in full, but for Flush.
//
// An error ends the runner. If a module failed, it is a *client.RecordError.
func (r *Runner) Run(ctx context.Context, in []client.Record, emit func(*client.Record) error) (done int, err error) {
	r.inputs = r.inputs[:0]
	defer func() { clear(r.inputs) }()
	for i := range in {
		r.inputs = append(r.inputs, stored(&in[i]))
	}
	p, flow := &pass{Runner: r, in: in, emit: emit}, r.lanes.Flow()
	for rest := r.inputs; len(rest) > 0 && err == nil; {
		job := rest[:jobLength(rest)]
		err = flow.Go(ctx, func(lane *transform.Lane) error { return p.apply(ctx, lane, job) })
		rest = rest[len(job):]
	}
	err = flow.Wait()
	if trap, ok := errors.AsType[*transform.StepError](err); ok {
		err = r.recordError(trap, in[p.index(trap.Offset)])
	}
	return p.done, err
}

func stored(r *client.Record) batch.Record {
	if r.Time.IsZero() {
		r.Time = time.Now()
	}
	return batch.Record{Offset: r.Offset, Timestamp: r.Time.UnixMilli(), Key: r.Key, Value: r.Value, Headers: r.Headers}
}

func jobLength(records []batch.Record) (n int) {
	for size := 0; n < len(records) && size < jobBytes; n++ {
		size += records[n].MaxEncodedSize()
	}
	return n
}

// A pass is one call of Run.
type pass struct {
	*Runner
	in   []client.Record
	emit func(*client.Record) error
	done int // belongs to the deliveries
}

func (p *pass) apply(ctx context.Context, lane *transform.Lane, job []batch.Record) error {
	for len(job) > 0 {
		result, fault := lane.Apply(ctx, job)
		outputs, size := copyOutputs(result.Records)
		err := lane.Deliver(size, func() error { return p.deliver(ctx, outputs, result.Consumed, result.Failure) })
		if err = cmp.Or(err, fault); err != nil {
			return err
		}
		job = job[result.Consumed:]
	}
	return nil
}

// copyOutputs makes results outlast the lane's next use. Their headers are the inputs'.
func copyOutputs(results []batch.Record) (outputs []client.Record, size int) {
	contents := 0
	for i := range results {
		contents += len(results[i].Key) + len(results[i].Value)
		size += results[i].MaxEncodedSize()
	}
	memory := make(arena, 0, contents)
	outputs = make([]client.Record, len(results))
	for i, r := range results {
		outputs[i] = client.Record{Key: memory.keep(r.Key), Value: memory.keep(r.Value), Headers: r.Headers, Time: time.UnixMilli(r.Timestamp), Offset: r.Offset}
	}
	return outputs, size
}

func (p *pass) deliver(ctx context.Context, outputs []client.Record, consumed int, failure *transform.StepError) error {
	for i := range outputs {
		if err := p.emit(&outputs[i]); err != nil {
			p.done = p.index(outputs[i].Offset)
			return err
		}
	}
	if failure != nil {
		last := p.done + consumed - 1
		if err := p.refused(ctx, p.recordError(failure, p.in[last])); err != nil {
			p.done = last
			return err
		}
	}
	p.done += consumed
	return nil
}

// index finds the input that has an offset.
func (p *pass) index(offset int64) int {
	i, _ := slices.BinarySearchFunc(p.in, offset, func(r client.Record, offset int64) int { return cmp.Compare(r.Offset, offset) })
	return i
}

// An arena holds copies of many keys and values in few allocations.
type arena []byte

// keep returns a copy of b, which is nil only if b is.
func (a *arena) keep(b []byte) []byte {
	if len(b) == 0 {
		return b[:0:0]
	}
	*a = append(*a, b...)
	return slices.Clip((*a)[len(*a)-len(b):])
}
