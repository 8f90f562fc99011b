package client

import (
	"context"
	"errors"

	"google.golang.org/grpc"

	"github.com/leatstream/leat/internal/budget"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A consumeStream carries a consumer's subscriptions to all the partitions that
// one node leads. Its fields are guarded by the consumer's lock.
type consumeStream struct {
	owner *Consumer
	life  context.Context // the owner's
	wake  wire.Signal
	close func() // once it has no subscriptions

	request       *leatv1.ConsumeRequest // what to send next, if anything
	lastID        uint32
	byName        bool // it asked for the chain before the modules were known, and has not been accepted
	subscriptions map[uint32]*subscription
}

func (c *Consumer) assign(ctx context.Context, partition int, address string, route *leatv1.Route) {
	c.mu.Lock()
	defer c.mu.Unlock()
	sub := c.partitions[partition]
	s, ok := c.leaders[address]
	if c.ended != nil || sub == nil || sub.idle || ok && sub.stream == s {
		return
	}
	sub.unsubscribe()
	if !ok {
		s = c.startStream(ctx, address)
	}
	s.lastID++
	sub.stream, sub.id, sub.owed = s, s.lastID, 0
	s.subscriptions[sub.id] = sub
	request := s.nextRequest()
	request.Subscribe = append(request.Subscribe, &leatv1.Subscription{
		Id:          sub.id,
		Route:       route,
		Partition:   int32(partition),
		Start:       resumption(sub.position),
		OrOldest:    sub.orOldest,
		BelowOffset: sub.below,
		CreditBytes: c.window - sub.unread,
	})
}

func (c *Consumer) strand(partition int, cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if sub := c.partitions[partition]; c.ended == nil && sub != nil && !sub.idle {
		sub.unsubscribe()
		c.router.reroute(partition, cause)
	}
}

func (c *Consumer) startStream(ctx context.Context, address string) *consumeStream {
	s := &consumeStream{owner: c, life: ctx, wake: wire.NewSignal(), subscriptions: map[uint32]*subscription{}}
	ctx, cancel := context.WithCancel(ctx)
	s.close = func() {
		cancel()
		delete(c.leaders, address)
	}
	s.nextRequest().Chain, s.byName = c.chainLocked(), c.modules.hashes == nil
	c.leaders[address] = s
	c.streams.Go(func() { s.lost(c.client.converse(ctx, address, s)) })
	return s
}

// nextRequest returns the request to add to, which goes once the lock is free.
func (s *consumeStream) nextRequest() *leatv1.ConsumeRequest {
	if s.request == nil {
		s.request = &leatv1.ConsumeRequest{}
		s.wake.Raise()
	}
	return s.request
}

func (s *consumeStream) lost(cause error) {
	s.owner.mu.Lock()
	defer s.owner.mu.Unlock()
	if isExcuse(cause) {
		s.owner.excuse = cause
		s.owner.arrived.Raise()
	}
	if s.byName && s.owner.modules.hashes != nil && !wire.Passing(cause) {
		// A name may have changed hands since another leader took it. The next stream asks by hash.
		cause = wire.Unavailable.Errorf("%v", cause)
	}
	for _, sub := range s.subscriptions {
		s.drop(sub, cause)
	}
}

// drop takes a subscription off the stream: for good if there is no cause.
func (s *consumeStream) drop(sub *subscription, cause error) {
	c := s.owner
	sub.leaveStream()
	switch {
	case cause == nil:
		sub.idle = true
		c.deliveries = append(c.deliveries, delivery{sub: sub, start: sub.position, end: sub.position, last: true})
	case errors.Is(cause, ErrOffsetOutOfRange) && (sub.orOldest || c.settings.onRemoved != nil):
		sub.idle = true
		c.streams.Go(func() { c.skipRemoved(s.life, sub, cause) })
	case wire.Passing(cause):
		c.router.reroute(sub.partition, cause)
	default:
		c.endLocked(cause)
	}
}

func (s *consumeStream) open(ctx context.Context, data leatv1.DataClient) (grpc.ClientStream, error) {
	return data.Consume(ctx)
}

func (s *consumeStream) send(ctx context.Context, stream grpc.ClientStream) error {
	for {
		if err := await(ctx, s.wake); err != nil {
			return err
		}
		s.owner.mu.Lock()
		request := s.request
		s.request = nil
		s.owner.mu.Unlock()
		if err := stream.SendMsg(request); err != nil {
			return err
		}
	}
}

func (s *consumeStream) receive(stream grpc.ClientStream) error {
	for {
		response := &leatv1.ConsumeResponse{}
		in := &wire.Incoming{Message: response}
		if s.owner.loans.budget != nil {
			in.Wanted = func(bytes int) bool { return s.wants(response.GetSubscription(), bytes) }
		}
		if err := stream.RecvMsg(in); err != nil {
			return err
		}
		if c := s.owner.client; c.shared == nil {
			c.headroom.received(len(in.Batches))
		}
		s.owner.tellLogs(response.GetLogs())
		if err := s.take(response, in.Batches); err != nil {
			return err
		}
	}
}

// take handles a response, and returns an error once the consumer has ended.
func (s *consumeStream) take(response *leatv1.ConsumeResponse, batches []byte) error {
	c := s.owner
	c.mu.Lock()
	defer c.mu.Unlock()
	defer c.arrived.Raise()
	if c.ended != nil {
		return c.ended
	}
	if response.GetModuleHashes() != nil {
		err := c.learnModulesLocked(response)
		s.byName = s.byName && err != nil
		return err
	}
	sub, ok := s.subscriptions[response.GetSubscription()]
	if !ok {
		return nil
	}
	lease, ok := c.borrowLocked(s.life, sub, len(batches)+len(response.GetFailure().GetRecord()))
	if !ok {
		return nil
	}
	sub.unread += response.GetCostBytes()
	if response.GetNext() == nil {
		lease.Release()
		sub.repay(response.GetCostBytes(), c.window)
	} else if err := c.queueLocked(sub, response, batches, lease); err != nil {
		c.endLocked(err)
		return c.ended
	}
	if response.GetError() != nil || response.GetFinished() {
		s.drop(sub, wire.FromProto(response.GetError()))
	}
	return c.ended
}

// queueLocked adds a response's delivery. An error is what the records end with after it.
func (c *Consumer) queueLocked(sub *subscription, response *leatv1.ConsumeResponse, batches []byte, lease *budget.Lease) (err error) {
	d := sub.advance(response.GetNext())
	d.batches, d.cost, d.lease = batches, response.GetCostBytes(), lease
	// A replay comes again to the failures that were skipped before the position was stored.
	if failed := response.GetFailure(); failed != nil && failed.GetOffset() >= d.start.GetOffset() {
		if d.failure, err = c.newFailure(sub.partition, failed); err == nil && !c.settings.skips {
			d.failure, err = nil, &d.failure.RecordError
		}
		if err != nil { // no stored position may pass the record that failed
			d.end = c.modules.within(&d, failed.GetOffset(), lastOf(response.GetNext().GetAccumulators()))
		}
	}
	c.deliveries = append(c.deliveries, d)
	return err
}

func lastOf(accumulators [][]byte) []byte {
	if len(accumulators) == 0 {
		return nil
	}
	return append([]byte{}, accumulators[len(accumulators)-1]...)
}
