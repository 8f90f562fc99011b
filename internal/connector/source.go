package connector

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/chains"
)

// A source runs a Source.
type source struct {
	*Runner
	// pipe outlasts the Source's own failures, and so do its records and an aggregate's total.
	pipe *pipe
}

func (s *source) attempt(ctx context.Context) (err error) {
	if s.pipe == nil {
		if err := s.awaitCluster(func() error { s.pipe, err = s.openPipe(ctx); return err }); err != nil {
			return err
		}
	}
	life, end := withGrace(ctx)
	defer end(nil)
	s.pipe.life = life
	err = newOutlet(s.pipe).serve(ctx, s.config.Settings.(Source))
	if broken := s.pipe.finish(); broken != nil {
		_ = s.close() // it fails for the same cause
		return broken
	}
	return err
}

func (s *source) close() error {
	p := s.pipe
	if p == nil {
		return nil
	}
	s.pipe = nil
	ctx, cancel := context.WithCancel(context.Background())
	cancel() // each attempt ends with a flush
	err := cmp.Or(p.producer.Close(ctx), p.closeLetters(ctx))
	if p.chain != nil {
		err = cmp.Or(err, p.chain.Runner.Close(ctx))
	}
	return err
}

// A pipe takes records through the chain and into the topic.
type pipe struct {
	refusals
	producer *client.Producer
	chain    *chains.Feed // nil if there is none
	// life is the attempt's. A record that has entered the chain is sent under it.
	life context.Context

	// taken counts the records from the Source, and sent those that the producer has got.
	taken, sent int64
	// shown is how many of those taken are in the status, and counted how many of those sent.
	shown, counted int64
	// broken is why the pipe takes no more.
	broken error
}

func (r *Runner) openPipe(ctx context.Context) (p *pipe, err error) {
	c := r.config
	p = new(pipe)
	options := append(slices.Clone(c.producer), client.Linger(c.linger), client.KeepTrying())
	if p.producer, err = r.host.Client.Producer(ctx, c.Topic, options...); err != nil {
		return nil, err
	}
	if p.refusals, err = r.openRefusals(ctx); err == nil {
		err = p.openChain(ctx)
	}
	if err != nil {
		return nil, cmp.Or(err, p.producer.Close(ctx), p.closeLetters(ctx))
	}
	return p, nil
}

func (p *pipe) openChain(ctx context.Context) error {
	c, host := p.config, p.host
	if p.env.MaxRecordBytes = p.producer.MaxRecordSize(); len(c.Steps) == 0 {
		return nil
	}
	p.env.MaxRecordBytes = chains.MaxInput
	runner, err := chains.Open(ctx, c.Steps, chains.Options{
		Engine: host.Engine, Meters: host.Meters, Cores: host.Cores, Client: host.Client, Registries: host.Registries, Persist: true,
		Topic: c.Topic, OnError: c.OnError, Skipped: p.skipped, Log: p.moduleLog,
	})
	if err == nil {
		p.chain = &chains.Feed{Runner: runner, Emit: p.produce}
	}
	return err
}

func (p *pipe) send(record *client.Record) error {
	if p.broken != nil {
		return p.broken
	}
	record.Offset = p.taken
	if p.taken++; p.chain != nil {
		return p.breakOn(p.chain.Add(p.life, *record, int(p.taken)))
	}
	return p.breakOn(p.produce(record))
}

func (p *pipe) produce(record *client.Record) error {
	err := p.producer.Send(p.life, *record)
	if err == nil {
		p.sent++
	} else if (errors.Is(err, client.ErrTooLarge) || errors.Is(err, client.ErrInvalid)) && p.producer.Err() == nil {
		record.Partition = client.NoPartition
		return p.refuse(p.life, "the topic", *record, err)
	}
	return err
}

// drain has the producer take all that the chain holds.
func (p *pipe) drain() error {
	p.meter.In.Add(p.taken - p.shown)
	p.shown = p.taken
	if p.chain == nil || p.broken != nil {
		return p.broken
	}
	return p.breakOn(p.chain.Drain(p.life))
}

// breakOn breaks the pipe if err is an error.
func (p *pipe) breakOn(err error) error {
	if err != nil {
		p.broken = p.explainRefusal(err)
	}
	return p.broken
}

// await returns once the first sent records, and the dead letters among them, are stored.
func (p *pipe) await(sent int64) error {
	p.meter.Lag.Store(sent - p.counted)
	err := p.awaitCluster(func() error {
		if err := cmp.Or(p.producer.Flush(p.life), p.flushLetters(p.life)); err != nil || p.chain == nil {
			return err
		}
		return p.chain.Runner.Flush(p.life)
	})
	if err == nil {
		p.meter.Out.Add(sent - p.counted)
		p.meter.Lag.Store(0)
		p.counted = sent
	}
	return err
}

// finish waits for all that was sent, and returns why the pipe is of no more use, if it is not.
func (p *pipe) finish() error { return cmp.Or(p.drain(), p.await(p.sent)) }
