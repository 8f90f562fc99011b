package chains

import (
	"context"
	"iter"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/batch"
)

const (
	// pastBytes is about how much of the past a module is shown at a time.
	pastBytes = 256 << 10
	// pastPatience is how long a partition may be out of reach while its past is read.
	pastPatience = 30 * time.Second
)

// Past yields the records that a look-back selects, oldest first.
type Past func(context.Context, client.Lookback) iter.Seq2[client.Record, error]

// TopicPast is the newest records of each of a topic's partitions in turn.
func TopicPast(c *client.Client, topic string) Past {
	return func(ctx context.Context, lookback client.Lookback) iter.Seq2[client.Record, error] {
		return func(yield func(client.Record, error) bool) {
			described, err := c.Admin().Topic(ctx, topic)
			for partition, more := 0, true; err == nil && more && partition < described.Partitions; partition++ {
				more, err = yieldNewest(ctx, c, topic, partition, lookback, yield)
			}
			if err != nil {
				yield(client.Record{}, err)
			}
		}
	}
}

func yieldNewest(ctx context.Context, c *client.Client, topic string, partition int, lookback client.Lookback, yield func(client.Record, error) bool) (more bool, err error) {
	since := time.Now().Add(-lookback.Age).Truncate(time.Millisecond)
	start := client.FromTime(since)
	if lookback.Last > 0 {
		start = client.FromEnd(lookback.Last)
	}
	consumer, err := c.Consumer(ctx, topic, start, client.OnlyPartitions(partition), client.StopAtEnd(),
		client.SkipRemoved(func(int, int64, int64) {}), client.GiveUpAfter(pastPatience))
	if err != nil {
		return false, err
	}
	defer consumer.Close()
	for record, err := range consumer.Records(ctx) {
		if err != nil {
			return false, err
		}
		if (lookback.Age == 0 || !record.Time.Before(since)) && !yield(record, nil) {
			return false, nil
		}
	}
	return true, nil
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
