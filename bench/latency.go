package main

import (
	"context"
	"os"

	"github.com/leatstream/leat/internal/load"
)

// latency writes one record at a time, and takes the median wait.
func (l *lab) latency(s shape) scenario {
	sc := scenario{rows: []row{{name: s.name("latency"), unit: microseconds}}}
	for _, sys := range l.systems(s) {
		sc.trials = append(sc.trials, trial{sys.name, l.loneRecords(sys.oneAtATime, s)})
	}
	sc.trials = append(sc.trials, trial{limitColumn, l.latencyLimit(s)})
	return sc
}

// latencyLimit gives the percentiles of a sync and a round trip for each hop.
func (l *lab) latencyLimit(s shape) trialFunc {
	return func(ctx context.Context, dir string) ([]float64, error) {
		bare, err := l.startBareServer(ctx, dir)
		if err != nil {
			return nil, err
		}
		defer bare.kill()
		if s.replicas > 1 { // a second hop
			relayDir, err := os.MkdirTemp(dir, "")
			if err != nil {
				return nil, err
			}
			if bare, err = l.startBareServer(ctx, relayDir, bare.syncAddress); err != nil {
				return nil, err
			}
			defer bare.kill()
		}
		_, waits, err := l.oneAtATime(ctx, bare, s.size)
		return waits, err
	}
}

// loneRecords is a trial of a setup's latency.
func (l *lab) loneRecords(with setup, s shape) trialFunc {
	return withBroker(with, s, func(ctx context.Context, _ string, b broker) ([]float64, error) {
		manifest, waits, err := l.oneAtATime(ctx, b, s.size)
		if err != nil {
			return nil, err
		}
		_, err = load.Consume(ctx, b, manifest)
		return waits, err
	})
}

// oneAtATime returns the percentiles of the wait for an acknowledgement.
func (l *lab) oneAtATime(ctx context.Context, sink load.Sink, size recordSize) (*load.Manifest, []float64, error) {
	if err := l.settle(); err != nil {
		return nil, nil, err
	}
	w := l.workload(size)
	w.Duration = l.briefly() // still thousands of samples
	manifest, latencies, err := load.Latency(ctx, sink, w)
	if err != nil {
		return nil, nil, err
	}
	return manifest, percentilesOf(latencies), nil
}
