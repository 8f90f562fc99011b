package main

import (
	"context"

	"github.com/nats-io/nats.go/jetstream"
)

// A pull asks for whichever of these is less.
const (
	natsMaxPull      = 20_000
	natsMaxPullBytes = 16 << 20
)

func (b *natsBroker) Consume(ctx context.Context, each func(value []byte) error) error {
	return consumeStored(ctx, b, each)
}

// follow uses a pull consumer that acknowledges nothing and keeps its state in
// memory. A push consumer is no faster, and direct gets are far slower.
func (b *natsBroker) follow(ctx context.Context, each func(value []byte) error) error {
	consumer, err := b.consumerOnLeader(ctx)
	if err != nil {
		return err
	}

	ctx, finish := context.WithCancelCause(ctx)
	defer finish(nil)
	var failure error // what it has pulled still comes after that
	deliver := func(message jetstream.Msg) {
		if failure == nil {
			if failure = each(message.Data()); failure != nil {
				finish(failure)
			}
		}
	}
	pulling, err := consumer.Consume(deliver,
		jetstream.PullMaxMessages(min(natsMaxPull, natsMaxPullBytes/int(b.size))),
		jetstream.ConsumeErrHandler(func(_ jetstream.ConsumeContext, err error) { finish(err) }))
	if err != nil {
		return err
	}
	closed := pulling.Closed()
	<-ctx.Done()
	pulling.Stop()
	<-closed
	return context.Cause(ctx)
}

// consumerOnLeader spares the reader a hop. A cluster puts each consumer on a server of its
// own choosing, and removes those that stay unused.
func (b *natsBroker) consumerOnLeader(ctx context.Context) (jetstream.Consumer, error) {
	for {
		consumer, err := b.stream.CreateConsumer(ctx, jetstream.ConsumerConfig{AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true})
		if err != nil || b.replicas == 1 {
			return consumer, err
		}
		if cluster := consumer.CachedInfo().Cluster; cluster != nil && cluster.Leader == b.url {
			return consumer, nil
		}
	}
}
