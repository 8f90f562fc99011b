package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/avro/schemas"
	"github.com/leatstream/leat/internal/chains"
)

// openChain has records pass through the steps on their way to the producer.
func (p *production) openChain(ctx context.Context, c *client.Client, topic string, steps []client.Step) error {
	runner, err := chains.Open(ctx, steps, chains.Options{
		Engine: newEngine(), Client: c, Topic: topic, OnError: p.chain.onError, Skipped: p.notices.skipped, Log: p.notices.log,
		Registries: schemas.Anywhere(), Persist: true,
	})
	if err != nil {
		return err
	}
	p.feed = &chains.Feed{Runner: runner, Emit: func(output *client.Record) error { return p.sendOutput(ctx, output) }}
	p.in.onEmpty = func() error { return p.feed.Drain(ctx) }
	p.tally.chained = true
	return nil
}

func (p *production) sendOutput(ctx context.Context, output *client.Record) error {
	err := p.send(ctx, *output)
	if isRefusal(err) {
		return fmt.Errorf("an output of %s: %w", p.notices.place(output.Offset), err)
	}
	return err
}

// drain sends the outputs of the records that were read before err, which is about a later one.
func (p *production) drain(ctx context.Context, err error) error {
	if p.feed == nil {
		return err
	}
	return cmp.Or(p.feed.Drain(ctx), err)
}

// flush waits until all that has been read is acknowledged.
func (p *production) flush(ctx context.Context) error {
	if err := cmp.Or(p.drain(ctx, nil), p.producer.Flush(ctx)); err != nil || p.feed == nil {
		return err
	}
	return p.feed.Runner.Flush(ctx)
}

func (p *production) closeChain(ctx context.Context) error {
	if p.feed == nil {
		return nil
	}
	p.tally.transformed = p.feed.Done
	return p.feed.Runner.Close(ctx)
}
