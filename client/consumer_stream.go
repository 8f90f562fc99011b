package client

import (
	"context"
	"io"
	"slices"

	"google.golang.org/grpc"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A subscription is a consumer's hold on one partition.
type subscription struct {
	partition int
	position  *leatv1.Position // after the last delivery received
	below     *int64

	stream *consumeStream // nil while the router looks for the leader
	id     uint32         // on that stream
	unread int64          // the cost of deliveries not yet taken
	owed   int64          // the cost of those taken, not yet credited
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

// A consumeStream carries a consumer's subscriptions to all the partitions that
// one node leads. Its fields are guarded by the consumer's lock.
type consumeStream struct {
	owner *Consumer
	wake  signal

	request       *leatv1.ConsumeRequest // what to send next, if anything
	lastID        uint32
	subscriptions map[uint32]*subscription
}

// assign subscribes to a partition on the stream to its leader, starting one if need be.
func (c *Consumer) assign(ctx context.Context, partition int, address string, route *leatv1.Route) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended != nil {
		return
	}
	s, ok := c.leaders[address]
	if !ok {
		s = &consumeStream{owner: c, wake: newSignal(), subscriptions: map[uint32]*subscription{}}
		s.nextRequest().Chain = c.chainLocked()
		c.leaders[address] = s
		c.streams.Go(func() { s.lost(address, c.client.converse(ctx, address, s)) })
	}
	sub := c.partitions[partition]
	s.lastID++
	sub.stream, sub.id, sub.owed = s, s.lastID, 0
	s.subscriptions[sub.id] = sub
	request := s.nextRequest()
	request.Subscribe = append(request.Subscribe, &leatv1.Subscription{
		Id:          sub.id,
		Route:       route,
		Partition:   int32(partition),
		From:        sub.position,
		BelowOffset: sub.below,
		CreditBytes: c.window - sub.unread,
	})
}

// chainLocked names the very modules that earlier streams ran.
func (c *Consumer) chainLocked() []*leatv1.Step {
	chain := convert(c.settings.chain, func(step Step) *leatv1.Step {
		return &leatv1.Step{Name: step.Module, Wasm: step.WASM, Kind: step.Kind, Params: step.Params}
	})
	for i, hash := range c.hashes {
		chain[i].Hash = hash
	}
	return chain
}

// nextRequest returns the request to add to, which goes once the lock is free.
func (s *consumeStream) nextRequest() *leatv1.ConsumeRequest {
	if s.request == nil {
		s.request = &leatv1.ConsumeRequest{}
		s.wake.raise()
	}
	return s.request
}

func (s *consumeStream) lost(address string, cause error) {
	s.owner.mu.Lock()
	defer s.owner.mu.Unlock()
	delete(s.owner.leaders, address)
	for _, sub := range s.subscriptions {
		s.drop(sub, cause)
	}
}

// drop takes a subscription off the stream: for good if there is no cause.
func (s *consumeStream) drop(sub *subscription, cause error) {
	c := s.owner
	delete(s.subscriptions, sub.id)
	sub.stream = nil
	switch {
	case cause == nil:
		if c.unfinished--; c.unfinished == 0 {
			c.endLocked(io.EOF)
		}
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
		if err := s.wake.wait(ctx); err != nil {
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
		if err := stream.RecvMsg(in); err != nil {
			return err
		}
		s.owner.client.headroom.received(len(in.Batches))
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
	defer c.arrived.raise()
	if c.ended != nil {
		return c.ended
	}
	if hashes := response.GetModuleHashes(); hashes != nil {
		if len(hashes) != len(c.settings.chain) || c.hashes != nil && !slices.Equal(c.hashes, hashes) {
			return wire.ModuleNotFound.Errorf("a smartmodule was replaced while the consumer was starting")
		}
		c.hashes = hashes
		return nil
	}
	sub, ok := s.subscriptions[response.GetSubscription()]
	if !ok {
		return nil
	}
	if next := response.GetNext(); next != nil {
		c.deliveries = append(c.deliveries, delivery{
			partition: sub.partition,
			from:      sub.position.GetOffset(),
			below:     next.GetOffset(),
			batches:   batches,
			cost:      response.GetCostBytes(),
		})
		sub.position = next
		sub.unread += response.GetCostBytes()
	}
	if failure := response.GetFailure(); failure != nil {
		c.endLocked(&RecordError{Module: failure.GetStep(), Partition: sub.partition, Offset: failure.GetOffset(), Reason: failure.GetReason()})
	} else if response.GetError() != nil || response.GetFinished() {
		s.drop(sub, wire.FromProto(response.GetError()))
	}
	return c.ended
}
