package main

import (
	"context"
	"fmt"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/load"
)

// throughput writes as fast as each system can, and reads it all back.
func (l *lab) throughput(s shape) scenario {
	sc := scenario{rows: []row{
		{name: s.name("produce"), unit: recordsPerSecond},
		{name: s.name("consume"), unit: recordsPerSecond},
	}}
	if s.replicas > 1 {
		sc.rows = sc.rows[:1] // one replica serves a reader, however many there are
	}
	for _, sys := range l.systems(s) {
		sc.trials = append(sc.trials, trial{sys.name, l.writeAndRead(sys, s, l.workload(s.size))})
	}
	sc.trials = append(sc.trials, trial{limitColumn, func(ctx context.Context, dir string) ([]float64, error) {
		disk, err := l.diskLimit(ctx, dir)
		if err != nil {
			return nil, err
		}
		wire, err := l.wireLimit(ctx, dir)
		return []float64{disk / float64(s.size) / float64(s.replicas), wire / float64(s.size)}, err
	}})
	return sc
}

// writeAndRead is a trial of a system's fastest setup, which gives both rates.
func (l *lab) writeAndRead(sys system, s shape, w load.Workload) trialFunc {
	var best setup
	return func(ctx context.Context, dir string) (_ []float64, err error) {
		if best.start == nil {
			if best, err = l.fastest(ctx, sys, s); err != nil {
				return nil, err
			}
		}
		b, err := best.start(ctx, dir, s)
		if err != nil {
			return nil, err
		}
		defer b.close()
		w.Producers = best.producers
		manifest, produced, err := l.produce(ctx, b, w)
		if err != nil {
			return nil, err
		}
		consumed, err := l.consume(ctx, b, manifest)
		return []float64{produced, consumed}, err
	}
}

// manyPartitions spreads keyed records over 100 partitions, against the same
// records in one. A bound on those in flight keeps each partition's writes small.
func (l *lab) manyPartitions(s shape, inFlight int) scenario {
	w := l.workload(s.size)
	w.Keys, w.InFlight = 10_000, inFlight
	produce := func(ctx context.Context, _ string, node *leatNode) (float64, error) {
		return l.produceAndCheck(ctx, node, w)
	}
	name := s.name("produce", "100-partitions")
	if inFlight > 0 {
		name += fmt.Sprintf("/%d-in-flight", inFlight)
	}
	return scenario{
		rows: []row{{name: name, unit: recordsPerSecond, baseline: "one partition"}},
		trials: []trial{
			{leatColumn, l.withLeat(s, produce, client.Partitions(100))},
			{baselineColumn, l.withLeat(s, produce)},
		},
	}
}
