package spu

import (
	"context"
	"errors"
	"io"
	"sync"

	"google.golang.org/grpc/mem"

	"github.com/leatstream/leat/internal/budget"
	"github.com/leatstream/leat/internal/limit"
	"github.com/leatstream/leat/internal/transform"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

const (
	// maxPartitionsPerCall bounds a stream's subscriptions, and an offsets request.
	maxPartitionsPerCall = 1 << 16
	// readsPerStream is how many of a stream's subscriptions may be reading at once.
	readsPerStream = 4
)

// A consumeStream is one call of Consume. Each of its subscriptions runs in a
// goroutine of its own, so that none holds up another.
type consumeStream struct {
	spu       *SPU
	stream    leatv1.Data_ConsumeServer
	lookbacks []*leatv1.Lookback // by stage
	stages    []transform.Stage
	shared    *transform.Lanes // of every subscription, if the chain is stateless
	reading   limiter
	memory    *budget.Budget // the node's
	running   sync.WaitGroup
	sending   sync.Mutex

	mu            sync.Mutex
	subscriptions map[uint32]*subscription
}

// Consume serves subscriptions until the client goes, or has sent its last
// request and they have all finished.
func (s *SPU) Consume(stream leatv1.Data_ConsumeServer) error {
	c := &consumeStream{spu: s, stream: stream, memory: limit.Sending(stream.Context()), reading: make(limiter, readsPerStream), subscriptions: map[uint32]*subscription{}}
	ctx, cancel := context.WithCancel(stream.Context())
	defer cancel()
	err := c.serve(ctx)
	if errors.Is(err, io.EOF) {
		err = nil
	} else {
		cancel()
	}
	c.running.Wait()
	if c.shared != nil {
		c.shared.Close()
	}
	return err
}

func (c *consumeStream) serve(ctx context.Context) error {
	request, err := c.stream.Recv()
	if err == nil && len(request.GetChain()) > 0 {
		err = c.openChain(ctx, request.GetChain())
	}
	for err == nil {
		if err = c.handle(ctx, request); err == nil {
			request, err = c.stream.Recv()
		}
	}
	return err
}

func (c *consumeStream) handle(ctx context.Context, request *leatv1.ConsumeRequest) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, spec := range request.GetSubscribe() {
		if err := c.subscribeLocked(ctx, spec); err != nil {
			return err
		}
	}
	// The subscription that these name may have ended meanwhile.
	for _, credit := range request.GetCredits() {
		if sub, ok := c.subscriptions[credit.GetSubscription()]; ok {
			sub.credit.add(credit.GetBytes())
		}
	}
	for _, id := range request.GetUnsubscribe() {
		if sub, ok := c.subscriptions[id]; ok {
			sub.cancel()
		}
	}
	return nil
}

func (c *consumeStream) subscribeLocked(ctx context.Context, spec *leatv1.Subscription) error {
	if _, taken := c.subscriptions[spec.GetId()]; taken {
		return wire.Invalid.Errorf("subscription %d is already on the stream", spec.GetId())
	}
	if len(c.subscriptions) == maxPartitionsPerCall {
		return wire.Invalid.Errorf("a stream may have %d subscriptions, and no more", maxPartitionsPerCall)
	}
	leave, err := limit.Subscribe(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	sub := &subscription{stream: c, spec: spec, offset: spec.GetStart().GetOffset(), cancel: cancel}
	if from := spec.GetStart(); from != nil {
		sub.horizon = from.Horizon
	}
	sub.credit.add(spec.GetCreditBytes())
	c.subscriptions[spec.GetId()] = sub

	c.running.Go(func() {
		defer leave()
		defer cancel()
		last := &leatv1.ConsumeResponse{Subscription: spec.GetId(), Finished: true}
		if err := sub.run(ctx); err != nil {
			last.Finished, last.Error = false, wire.ToProto(err)
		}
		if ctx.Err() == nil {
			_ = c.send(last, nil) // serve learns of a broken stream by itself
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.subscriptions, spec.GetId())
	})
	return nil
}

// takesTurns reports whether there are more subscriptions than can read at once.
func (c *consumeStream) takesTurns() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.subscriptions) > readsPerStream
}

// send takes over the caller's reference to batches, which may be nil.
func (c *consumeStream) send(response *leatv1.ConsumeResponse, batches mem.Buffer) error {
	out := &wire.Outgoing{Message: response}
	if batches != nil {
		out.Batches = mem.BufferSlice{batches}
	}
	c.sending.Lock()
	defer c.sending.Unlock()
	return c.stream.SendMsg(out)
}
