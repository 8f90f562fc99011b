package spu

import (
	"context"
	"errors"
	"strings"
	"time"

	"google.golang.org/grpc/mem"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/transform"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A response ends at a failure, and sending it gives up the chain's core. So that a
// stream of failures does not queue for one each time, they gather up to these bounds.
const (
	gatherBytes = 256 << 10
	gatherTime  = 5 * time.Millisecond
)

// A transformedRead is the job of putting one read of the log through a lane. Others
// may run beside it, so only its deliveries touch the subscription's position.
type transformedRead struct {
	transformer *transformer
	stored      mem.Buffer
	from        int64 // the next offset to go through
	horizon     *int64

	gathered       []outgoing
	gatheringSince time.Time
	gatheredCost   int64
	cost           int64 // of all that has been handed to the lane
}

type outgoing struct {
	response *leatv1.ConsumeResponse
	batches  mem.Buffer
	records  int
}

func (r *transformedRead) run(ctx context.Context, lane *transform.Lane) error {
	defer r.stored.Free()
	t := r.transformer
	for run, err := range t.runs(r.stored.ReadOnlyData(), r.from, t.below()) {
		for err == nil && r.from < run.next {
			err = r.advance(ctx, lane, &run)
		}
		if err != nil {
			_ = r.deliver(lane, err) // the flow has the error, or an earlier one
			return err
		}
	}
	err := r.deliver(lane, nil)
	t.readCost.Store(max(r.cost, responseOverhead))
	return err
}

// advance puts the front of a run through the chain. The position moves on whatever comes out.
func (r *transformedRead) advance(ctx context.Context, lane *transform.Lane, run *run) error {
	t := r.transformer
	result, fault := lane.Apply(ctx, run.records)
	sources, rest := run.records[:result.Consumed], run.records[result.Consumed:]
	reached := run.next
	if len(rest) > 0 {
		reached = rest[0].Offset
	}
	response := &leatv1.ConsumeResponse{Failure: failureToProto(result.Failure, sources), Logs: logsToProto(lane.Printed())}
	if reached > r.from && (fault == nil || len(sources) > 0) {
		response.Next = t.positionAt(reached, r.horizon)
		response.Next.Accumulators = lane.Accumulators()
	}
	if response.Next != nil || len(response.GetLogs()) > 0 {
		r.gather(outgoing{response, encode(result.Records, t.stream.spu.cfg.Pool), len(result.Records)})
	}
	r.from, run.records = reached, rest

	if fault != nil {
		return r.explain(fault)
	}
	if result.Failure != nil && r.gatheredCost < min(gatherBytes, t.credit.left()) && time.Since(r.gatheringSince) < gatherTime {
		return nil
	}
	return r.deliver(lane, nil)
}

func (r *transformedRead) gather(out outgoing) {
	if len(r.gathered) == 0 {
		r.gatheringSince = time.Now()
	}
	r.transformer.price(out.response, out.batches)
	r.gathered, r.gatheredCost = append(r.gathered, out), r.gatheredCost+out.response.GetCostBytes()
}

// explain leaves alone a failure to read the log for a look-back, which may pass.
func (r *transformedRead) explain(fault error) error {
	if failure, ok := errors.AsType[*wire.Error](fault); ok {
		return failure
	}
	return r.transformer.replica.Errorf(wire.TransformFailed, "%v", fault)
}

// deliver has the gathered responses sent in their turn, and then ends the flow with
// last if that is set. Buffers that are never sent are left to the collector.
func (r *transformedRead) deliver(lane *transform.Lane, last error) error {
	t, gathered, cost := r.transformer, r.gathered, r.gatheredCost
	r.gathered, r.gatheredCost, r.cost = nil, 0, r.cost+cost
	if r.cost > t.readCost.Load() {
		t.readCost.Store(r.cost)
	}
	return lane.Deliver(int(cost), func() error {
		for _, out := range gathered {
			// A stateful chain cannot make a response again, and has gathered only what it could afford.
			if t.stream.shared != nil && t.credit.left() <= 0 {
				return errNoCredit
			}
			t.replica.Traffic().Out.Add(out.records, out.batches.Len())
			if err := t.sendPriced(out.response, out.batches); err != nil {
				return err
			}
		}
		if last == nil && t.credit.left() <= 0 {
			return errNoCredit
		}
		return last
	})
}

func failureToProto(failure *transform.StepError, sources []batch.Record) *leatv1.StepFailure {
	if failure == nil {
		return nil
	}
	return &leatv1.StepFailure{
		Step:   failure.Step,
		Offset: failure.Offset,
		Reason: validText(failure.Reason),
		Record: encode(sources[len(sources)-1:], mem.NopBufferPool{}).ReadOnlyData(),
	}
}

func logsToProto(lines []transform.Line) (logs []*leatv1.ModuleLog) {
	for _, line := range lines {
		logs = append(logs, &leatv1.ModuleLog{Step: line.Step, Line: validText(line.Text)})
	}
	return logs
}

func validText(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
