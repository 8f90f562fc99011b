package chains

import (
	"context"
	"iter"
	"math"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/batch"
)

// pastBytes is about how much of the past a module is shown at a time.
const pastBytes = 256 << 10

// Past yields the records that a look-back selects, oldest first.
type Past func(context.Context, client.Lookback) iter.Seq2[client.Record, error]

// TopicPast is the newest records of each of a topic's partitions in turn. Tombstones are
// neither shown nor counted.
func TopicPast(c *client.Client, topic string) Past {
	return func(ctx context.Context, lookback client.Lookback) iter.Seq2[client.Record, error] {
		return func(yield func(client.Record, error) bool) {
			described, err := c.Admin().Topic(ctx, topic)
			for partition, more := 0, true; err == nil && more && partition < described.Partitions; partition++ {
				more, err = partitionPast{c, topic, partition}.yieldNewest(ctx, lookback, yield)
			}
			if err != nil {
				yield(client.Record{}, err)
			}
		}
	}
}

type partitionPast struct {
	client    *client.Client
	topic     string
	partition int
}

func (p partitionPast) yieldNewest(ctx context.Context, lookback client.Lookback, yield func(client.Record, error) bool) (more bool, err error) {
	since, start := time.Now().Add(-lookback.Age).Truncate(time.Millisecond), client.FromBeginning()
	if lookback.Age > 0 {
		start = client.FromTime(since)
	}
	span, surplus := []client.ConsumerOption{start}, int64(0)
	if lookback.Last > 0 {
		t, err := p.findTail(ctx, start, lookback.Last)
		if err != nil || t.values == 0 {
			return true, err
		}
		span, surplus = []client.ConsumerOption{client.FromOffset(t.first), client.StopAfter(t.final)}, t.values-lookback.Last
	}
	more = true
	err = p.read(ctx, func(record client.Record) bool {
		if record.Value != nil {
			if surplus--; surplus < 0 && (lookback.Age == 0 || !record.Time.Before(since)) {
				more = yield(record, nil)
			}
		}
		return more
	}, span...)
	return more, err
}

// A tail is the offsets of some records at a partition's end, and how many have a value.
type tail struct{ first, final, values int64 }

// findTail returns a tail with at least last values, or one that reaches back to start.
// An offset may have a tombstone, or nothing, so it looks twice as far back each time.
func (p partitionPast) findTail(ctx context.Context, start client.ConsumerOption, last int64) (tail, error) {
	floor := int64(-1)
	if err := p.read(ctx, func(oldest client.Record) bool { floor = oldest.Offset; return false }, start); err != nil || floor < 0 {
		return tail{}, err
	}
	for reach := last; ; reach *= 2 {
		t := tail{first: math.MaxInt64}
		err := p.read(ctx, func(record client.Record) bool {
			t.first, t.final = min(t.first, record.Offset), record.Offset
			if record.Value != nil {
				t.values++
			}
			return true
		}, client.FromEnd(reach))
		// The record at floor may have been removed since, hence the bound on reach.
		if err != nil || t.values >= last || t.first <= floor || reach > math.MaxInt64/2 {
			return t, err
		}
	}
}

// read shows visit the stored records in a span, until it returns false.
func (p partitionPast) read(ctx context.Context, visit func(client.Record) bool, span ...client.ConsumerOption) error {
	consumer, err := p.client.Consumer(ctx, p.topic, append(span, client.OnlyPartitions(p.partition), client.StopAtEnd(),
		client.SkipRemoved(func(int, int64, int64) {}), client.GiveUpAfter(p.client.Timeout()))...)
	if err != nil {
		return err
	}
	defer consumer.Close()
	for record, err := range consumer.Records(ctx) {
		if err != nil || !visit(record) {
			return err
		}
	}
	return nil
}

// inRuns is a past as a stage takes it.
func inRuns(past iter.Seq2[client.Record, error]) iter.Seq2[[]batch.Record, error] {
	return func(yield func([]batch.Record, error) bool) {
		var run []batch.Record
		size := 0
		for record, err := range past {
			if err != nil {
				yield(nil, err)
				return
			}
			run = append(run, stored(&record))
			if size += run[len(run)-1].MaxEncodedSize(); size >= pastBytes {
				if !yield(run, nil) {
					return
				}
				run, size = run[:0], 0
			}
		}
		if len(run) > 0 {
			yield(run, nil)
		}
	}
}
