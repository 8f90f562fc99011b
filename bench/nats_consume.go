package main

import (
	"context"
	"errors"
	"io"

	"github.com/nats-io/nats.go/jetstream"
)

// A pull asks for whichever of these is less.
const (
	natsMaxPull      = 20_000
	natsMaxPullBytes = 16 << 20
)

// Consume uses a pull consumer that acknowledges nothing and keeps its state in
// memory. A push consumer is no faster, and direct gets are far slower.
func (b *natsBroker) Consume(ctx context.Context, each func(value []byte) error) error {
	left, err := b.Stored(ctx)
	if err != nil || left == 0 {
		return err
	}
	consumer, err := b.stream.CreateConsumer(ctx, jetstream.ConsumerConfig{AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true})
	if err != nil {
		return err
	}

	ctx, finish := context.WithCancelCause(ctx)
	defer finish(nil)
	deliver := func(message jetstream.Msg) {
		if err := each(message.Data()); err != nil {
			finish(err)
		} else if left--; left == 0 {
			finish(io.EOF)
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
	if err := context.Cause(ctx); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}
