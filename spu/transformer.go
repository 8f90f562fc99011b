package spu

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/mem"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/budget"
	"github.com/leatstream/leat/internal/transform"
)

// errNoCredit ends a flow, but not its subscription.
var errNoCredit = errors.New("the subscription's credit is used up")

// A transformer puts a subscription's records through the stream's chain. Unless that
// is stateless it has an instance of its own, which starts only when the partition has
// a record for it.
type transformer struct {
	*subscription
	opened time.Time
	lanes  *transform.Lanes
	// readCost is about what the responses to one read are charged.
	readCost atomic.Int64
}

func newTransformer(s *subscription) *transformer {
	t := &transformer{subscription: s, opened: time.Now(), lanes: s.stream.shared}
	t.readCost.Store(readSize)
	return t
}

// ownLanes returns lanes that take up the subscription's state at its position.
func (t *transformer) ownLanes(ctx context.Context) *transform.Lanes {
	stages, accumulators := slices.Clone(t.stream.stages), t.spec.GetStart().GetAccumulators()
	for i, bounds := range t.stream.lookbacks {
		if i < len(accumulators) {
			stages[i].Accumulator = accumulators[i]
		}
		if bounds != nil {
			stages[i].Past = t.past(ctx, bounds, t.opened)
		}
	}
	return transform.NewLanes(stages, t.stream.spu.cfg.Cores)
}

func (t *transformer) close() {
	if t.lanes != t.stream.shared {
		t.lanes.Close()
	}
}

// sendTransformed sends the chain's outputs for the wanted records in stored, and in
// further reads if the chain is stateless, for as long as there is credit. The rest
// are read again later, so a subscription that waits holds no records.
func (t *transformer) sendTransformed(ctx context.Context, stored mem.Buffer) error {
	if t.lanes == nil {
		t.lanes = t.ownLanes(ctx)
	}
	flow := t.lanes.Flow()
	var ahead []*budget.Lease // for as many reads as the flow has had under way
	next := &transformedRead{transformer: t, stored: stored, from: t.offset, horizon: t.horizon}
	for next != nil {
		r, end := next, batch.End(next.stored.ReadOnlyData())
		if flow.Go(ctx, func(lane *transform.Lane) error { return r.run(ctx, lane) }) != nil {
			r.stored.Free()
			break
		}
		next = t.readAhead(flow, end, r.horizon, &ahead)
	}
	err := flow.Wait()
	for _, lease := range ahead {
		lease.Release()
	}
	if t.stream.shared == nil && t.stream.takesTurns() {
		t.lanes.Rest()
	}
	if errors.Is(err, errNoCredit) {
		return nil
	}
	return err
}

// readAhead returns the next read for a flow, or nil if the flow should end. It leaves
// errors for the subscription to meet, once all before them is delivered.
func (t *transformer) readAhead(flow *transform.Flow, from int64, horizon *int64, leases *[]*budget.Lease) *transformedRead {
	if t.stream.shared == nil || from >= t.below() || t.stream.reading.full() {
		return nil
	}
	// Work for which there turns out to be no credit would have to be done again.
	if affordable := max(t.credit.left()-1, 0) / t.readCost.Load(); flow.WaitUntil(int(affordable)) != nil {
		return nil
	}
	progress, err := t.replica.Progress()
	if err != nil || from >= progress.Committed {
		return nil
	}
	// A large batch waits its turn for memory, and so does this flow once others are waiting.
	if t.stream.memory.Short() || t.replica.Log().ReadSize(from, progress.Committed, readSize) > 2*readSize {
		return nil
	}
	if flow.Jobs() > len(*leases) {
		lease, ok := t.stream.memory.Try(2*readSize, nil)
		if !ok {
			return nil
		}
		*leases = append(*leases, lease)
	}
	stored, horizon, err := t.replica.ReadOn(horizon, from, progress.Committed, readSize)
	if err != nil || stored == nil {
		return nil
	}
	return &transformedRead{transformer: t, stored: stored, from: from, horizon: horizon}
}
