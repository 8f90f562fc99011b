package client

import (
	"context"
	"slices"

	"github.com/leatstream/leat/internal/budget"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A subscription is a consumer's reading of one partition.
type subscription struct {
	partition int
	position  *leatv1.Position // after the last delivery received
	orOldest  bool             // nothing has been read, so what is removed is not missed
	below     *int64
	idle      bool  // it is to be on no stream
	hold      *hold // nil without a name

	stream *consumeStream // nil while the router looks for the leader
	id     uint32         // on that stream
	spare  *budget.Lease  // for its next response; see loans
	unread int64          // the cost of deliveries not yet taken
	owed   int64          // the cost of those taken, not yet credited
}

// subscribeLocked begins to fetch a partition.
func (c *Consumer) subscribeLocked(sub *subscription) {
	sub.below = c.settings.end(c.offsets[sub.partition])
	c.partitions[sub.partition] = sub
	c.router.add(sub.partition)
}

// unsubscribeLocked stops fetching a partition, and drops what waits for the loop.
func (c *Consumer) unsubscribeLocked(sub *subscription) {
	if sub == nil || c.partitions[sub.partition] != sub {
		return
	}
	sub.unsubscribe()
	c.returnLoansLocked(sub)
	delete(c.partitions, sub.partition)
	c.router.remove(sub.partition)
	c.deliveries = slices.DeleteFunc(c.deliveries, func(d delivery) bool { return d.sub == sub })
}

// reshape reads new partitions from their beginning. A member is granted them instead.
func (c *Consumer) reshape(l layout) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.member != nil || c.settings.partitions != nil || c.settings.stopAtEnd {
		return
	}
	for partition := len(c.partitions); partition < len(l.GetPartitions()); partition++ {
		c.remaining[partition] = true
		c.subscribeLocked(&subscription{partition: partition, position: c.firstPosition(0), orOldest: true})
	}
}

// resumption is the position that a leader is to go on from.
func resumption(p *leatv1.Position) *leatv1.Position {
	if p.ReplayFrom == nil {
		return p
	}
	return &leatv1.Position{Offset: p.GetReplayFrom(), Accumulators: p.GetAccumulators(), Horizon: p.Horizon}
}

// advance returns the delivery that leads to next. A replay keeps its offset until it has caught up.
func (s *subscription) advance(next *leatv1.Position) delivery {
	start := s.position
	if next.GetOffset() < start.GetOffset() {
		next = &leatv1.Position{Offset: start.GetOffset(), ReplayFrom: new(next.GetOffset()), Accumulators: next.GetAccumulators(), Horizon: next.Horizon}
	}
	s.position, s.orOldest = next, false
	return delivery{sub: s, start: start, end: next}
}

// skipRemoved moves an idle subscription up to the oldest record. If it is not below
// that, the leader's refusal stands.
func (c *Consumer) skipRemoved(ctx context.Context, sub *subscription, refusal error) {
	offsets, _, err := c.client.allOffsets(ctx, c.router.watch.current().layout, []int{sub.partition}, nil)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended != nil || c.partitions[sub.partition] != sub {
		return
	}
	switch from, oldest := resumption(sub.position), offsets[sub.partition].GetStart(); {
	case wire.Passing(err):
		refusal = err
	case err != nil:
		c.endLocked(err)
	case from.GetOffset() >= oldest:
		c.endLocked(refusal)
	case sub.orOldest:
		sub.position = c.firstPosition(oldest)
	default:
		d := sub.advance(&leatv1.Position{Offset: oldest, Accumulators: from.GetAccumulators(), Horizon: from.Horizon})
		d.removed = true
		c.deliveries = append(c.deliveries, d)
		c.arrived.Raise()
	}
	sub.idle = false
	c.router.reroute(sub.partition, refusal)
}

// repay returns a delivery's cost to the leader, a quarter of a window at a time.
func (s *subscription) repay(cost, window int64) {
	s.unread -= cost
	s.owed += cost
	if s.stream != nil && s.owed >= window/4 {
		request := s.stream.nextRequest()
		request.Credits = append(request.Credits, &leatv1.Credit{Subscription: s.id, Bytes: s.owed})
		s.owed = 0
	}
}

// unsubscribe gives up on the present leader, if there is one.
func (s *subscription) unsubscribe() {
	if s.stream != nil {
		request := s.stream.nextRequest()
		request.Unsubscribe = append(request.Unsubscribe, s.id)
		s.leaveStream()
	}
}

// leaveStream has the stream ignore whatever still comes for the subscription.
func (s *subscription) leaveStream() {
	if delete(s.stream.subscriptions, s.id); len(s.stream.subscriptions) == 0 {
		s.stream.close()
	}
	s.stream = nil
}
