package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/leatstream/leat/internal/load"
)

var percentiles = []float64{50, 99, 99.9}

// steady writes at a fixed rate, and times each record from when it was due until a consumer
// has it. So a stall counts against every record that it holds back.
func (l *lab) steady(s shape, perSecond int) (sc scenario) {
	for _, p := range percentiles {
		sc.rows = append(sc.rows, row{name: s.name("latency", fmt.Sprintf("%d-a-second/p%v", perSecond, p)), unit: microseconds})
	}
	for _, sys := range l.systems(s) {
		timed := func(with setup) trialFunc {
			return withBroker(with, s, func(ctx context.Context, _ string, b broker) ([]float64, error) {
				return l.timeDelivery(ctx, b, &pacedSink{Sink: b, perSecond: perSecond, flushes: with.flushes}, s.size)
			})
		}
		// A short audition would say little about a tail.
		sc.trials = append(sc.trials, trial{sys.name, l.withBest(sys.steady, sc.rows[1], 1, timed, timed)})
	}
	sc.trials = append(sc.trials, trial{limitColumn, l.latencyLimit(s)})
	return sc
}

func (l *lab) timeDelivery(ctx context.Context, b broker, sink *pacedSink, size recordSize) ([]float64, error) {
	if err := l.settle(); err != nil {
		return nil, err
	}
	reader, err := b.another(ctx)
	if err != nil {
		return nil, err
	}
	defer reader.close()
	// The first fifth lets the consumer start, and is left out.
	counted := max(int(2*l.duration.Seconds()*float64(sink.perSecond)), 1)
	total := counted + counted/4
	arrivals := make([]time.Time, 0, total)
	var manifest *load.Manifest
	both, running := errgroup.WithContext(ctx)
	both.Go(func() error {
		return followFor(running, reader, int64(total), func([]byte) error { arrivals = append(arrivals, time.Now()); return nil })
	})
	both.Go(func() (err error) {
		manifest, _, err = load.Produce(running, sink, load.Workload{RecordSize: int(size), Count: int64(total)})
		return err
	})
	if err := both.Wait(); err != nil {
		return nil, err
	}
	var waits load.Latencies
	for n := total - counted; n < total; n++ {
		waits = append(waits, arrivals[n].Sub(sink.due(n)))
	}
	slices.Sort(waits)
	_, err = load.Consume(ctx, b, manifest) // which also shows that they came in order
	return percentilesOf(waits), err
}

func percentilesOf(waits load.Latencies) (figures []float64) {
	for _, p := range percentiles {
		figures = append(figures, microsecondsOf(waits.Percentile(p)))
	}
	return figures
}
