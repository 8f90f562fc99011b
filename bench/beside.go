package main

import (
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/load"
)

// heavyStreamsPerCore is more than a node can keep up with.
const heavyStreamsPerCore = 4

// besideStreams measures produce while transforms want all of the CPU, and alone.
func (l *lab) besideStreams(s shape) scenario {
	name := func(kind string, more ...string) string {
		return transformRow("beside-streams", s.name(kind, more...))
	}
	return scenario{
		rows: []row{
			{name: name("produce"), unit: recordsPerSecond, baseline: "alone"},
			{name: name("latency"), unit: microseconds, baseline: "alone"},
			{name: name("latency", "p99"), unit: microseconds, baseline: "alone"},
		},
		trials: []trial{{leatColumn, l.produceBeside(s, heavyStreamsPerCore*len(l.cpus))}, {baselineColumn, l.produceBeside(s, 0)}},
	}
}

func (l *lab) produceBeside(s shape, streams int) trialFunc {
	return func(ctx context.Context, dir string) ([]float64, error) {
		node, err := l.startLeat(ctx, dir, s)
		if err != nil {
			return nil, err
		}
		defer node.close()
		single := load.LeatTopic{Client: node.Client, Name: "single"}
		if err := createTopic(ctx, single, s); err != nil {
			return nil, err
		}
		heavy, err := l.heavyTopic(ctx, node, s)
		if err != nil {
			return nil, err
		}
		w := workloadOf(l.runBytes/4, s.size)
		w.Duration = l.briefly()
		if err := l.prepareToWrite(l.runBytes / 4); err != nil {
			return nil, err
		}

		stop := keepReading(ctx, heavy, streams)
		bulk, produced, bulkErr := load.Produce(ctx, node, w)
		lone, latencies, loneErr := load.Latency(ctx, single, w)
		if err := errors.Join(stop(), bulkErr, loneErr); err != nil {
			return nil, err
		}
		_, bulkErr = load.Consume(ctx, node, bulk)
		_, loneErr = load.Consume(ctx, single, lone)
		return []float64{produced.RecordsPerSecond(), microsecondsOf(latencies.Percentile(50)), microsecondsOf(latencies.Percentile(99))}, errors.Join(bulkErr, loneErr)
	}
}

// heavyTopic is seen through a chain that works hard and sends little: a built-in,
// and then a stateless guest.
func (l *lab) heavyTopic(ctx context.Context, node *leatNode, s shape) (topic load.LeatTopic, err error) {
	topic = load.LeatTopic{Client: node.Client, Name: "heavy"}
	if err := createTopic(ctx, topic, s); err != nil {
		return topic, err
	}
	if topic.Chain, err = l.chainOf(ctx, node, []task{reshapeTask, filterTask}, client.Stateless()); err != nil {
		return topic, err
	}
	const size, fewest = 5 << 10, 100 // so that the filter keeps some, whatever the seed
	return topic, l.draw(order, size, max(l.runBytes/128/size, fewest)).produce(ctx, topic)
}

// keepReading has so many streams read source over and over. It returns once each has had a record.
func keepReading(ctx context.Context, source load.Source, streams int) (stop func() error) {
	ctx, cancel := context.WithCancel(ctx)
	var readers errgroup.Group
	var starting sync.WaitGroup
	for range streams {
		starting.Add(1)
		started := sync.OnceFunc(starting.Done)
		readers.Go(func() error {
			defer started()
			for {
				err := source.Consume(ctx, func([]byte) error {
					started()
					return nil
				})
				if ctx.Err() != nil {
					return nil
				} else if err != nil {
					return err
				}
			}
		})
	}
	starting.Wait()
	return func() error {
		cancel()
		return readers.Wait()
	}
}
