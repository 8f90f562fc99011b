package connector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/chains"
	"github.com/leatstream/leat/internal/wire"
)

const (
	// chunkBytes is about how much a sink is given at a time.
	chunkBytes = 1 << 20
	// maxCheckpoints bounds those that wait for a sink which confirms late.
	maxCheckpoints = 1024
	lagPeriod      = 2 * time.Second
)

// A feed fetches a sink's records, and stores its position.
type feed struct {
	refusals
	consumer *client.Consumer
	ledger   ledger
	chunks   chan chunk
	gathered chunk // belongs to fetch

	// life ends, with the cause, when no more records are to be fetched.
	life    context.Context
	cancel  context.CancelCauseFunc
	helpers sync.WaitGroup
}

// A chunk is some records, and perhaps the place after them.
type chunk struct {
	records    []client.Record
	bytes      int
	checkpoint *client.Checkpoint
}

func (r *Runner) openFeed(ctx context.Context) (_ *feed, err error) {
	c := r.config
	f := &feed{chunks: make(chan chunk)}
	if f.refusals, err = r.openRefusals(ctx); err != nil {
		return nil, err
	}
	options := slices.Concat(c.consumer.options(), c.OnError.ConsumerOptions(r.skipped), []client.ConsumerOption{
		c.positionOwner(), client.ManualCommit(), client.Chain(c.Steps...),
		client.OnIdle(f.handOver), client.OnModuleLog(r.moduleLog),
	})
	if c.OnError != (chains.OnError{}) {
		options = append(options, client.SkipRemoved(f.removed))
	}
	if f.consumer, err = r.host.Client.Consumer(ctx, c.Topic, options...); err != nil {
		return nil, cmp.Or(err, f.closeLetters(ctx))
	}
	f.life, f.cancel = context.WithCancelCause(ctx)
	f.helpers.Go(r.guarded(f.fetch))
	f.helpers.Go(r.guarded(func() { f.every(c.consumer.commitPeriod, f.commit) }))
	f.helpers.Go(r.guarded(func() { f.every(lagPeriod, f.measureLag) }))
	return f, nil
}

func (c *Config) positionOwner() client.ConsumerOption {
	if c.consumer.id != "" {
		return client.Named(c.consumer.id)
	}
	return client.NamedFor(TaskKind, c.Name)
}

func (f *feed) removed(partition int, from, to int64) {
	f.meter.Skipped.Add(to - from)
	f.env.Log.Warn("records were removed before the sink had them", "partition", partition, "from", from, "to", to)
}

// fetch hands over chunks, and last of all one with a checkpoint.
func (f *feed) fetch() {
	defer close(f.chunks)
	var ended error
	for ended == nil && f.life.Err() == nil {
		ended = f.fetchAWhile()
	}
	if errors.Is(ended, client.ErrOffsetOutOfRange) {
		ended = fmt.Errorf("%w; to go past records that are gone, set on-error to skip", ended)
	}
	f.send(true)
	f.cancel(f.explainRefusal(ended))
}

// fetchAWhile returns now and then, so that a checkpoint which had to be left out is made up for.
func (f *feed) fetchAWhile() error {
	ctx, cancel := context.WithTimeout(f.life, time.Second)
	defer cancel()
	for record, err := range f.consumer.Records(ctx) {
		if err != nil {
			if ctx.Err() != nil {
				return nil
			}
			return err
		}
		if f.gathered.bytes >= chunkBytes {
			f.handOver()
		}
		f.gathered.records = append(f.gathered.records, record)
		f.gathered.bytes += weight(&record)
	}
	return nil
}

// weight is about how much memory a record takes.
func weight(r *client.Record) int {
	const overhead = 128
	bytes := overhead + len(r.Key) + len(r.Value)
	for _, header := range r.Headers {
		bytes += overhead + len(header.Key) + len(header.Value)
	}
	return bytes
}

func (f *feed) handOver() {
	f.send(max(f.consumer.PendingCheckpoints(), f.ledger.marksWaiting()) < maxCheckpoints)
}

func (f *feed) send(withCheckpoint bool) {
	if withCheckpoint {
		var err error
		if f.gathered.checkpoint, err = f.consumer.Checkpoint(f.life); err != nil {
			f.cancel(err)
		}
	}
	f.chunks <- f.gathered
	f.gathered = chunk{records: make([]client.Record, 0, len(f.gathered.records))}
}

func (f *feed) every(period time.Duration, chore func(context.Context) error) {
	for wire.Pause(f.life, period) {
		if err := chore(f.life); err != nil {
			f.cancel(err)
		}
	}
}

// commit stores the place after all that is confirmed or refused.
func (f *feed) commit(ctx context.Context) error {
	checkpoint, settled := f.ledger.due()
	if checkpoint == nil {
		return nil
	}
	return f.awaitCluster(func() error {
		if err := f.flushLetters(ctx); err != nil {
			return err
		}
		// A consumer that has lost a partition gets it again, or ends.
		if err := f.host.Client.CommitCheckpoint(ctx, checkpoint); err != nil && !errors.Is(err, client.ErrConsumerFenced) {
			return err
		}
		settled()
		_, err := f.consumer.PollCheckpoints(ctx)
		return err
	})
}

func (f *feed) measureLag(ctx context.Context) error {
	return f.awaitCluster(func() error {
		positions, err := f.host.Client.Admin().Consumers(ctx)
		if err != nil {
			return nil // the lag stays as it was, and the consumer says what is wrong
		}
		var lag int64
		for _, p := range positions {
			if p.Name == f.consumer.Name() && p.Topic == f.config.Topic {
				lag += p.Lag
			}
		}
		f.meter.Lag.Store(lag)
		return nil
	})
}
