package main

import (
	"context"
	"time"

	"github.com/leatstream/leat/internal/load"
)

// startUp goes from an empty folder to a first record that has been written and read.
func (l *lab) startUp(s shape) scenario {
	sc := scenario{rows: []row{{name: s.name("start"), unit: milliseconds}, {name: s.name("memory", "after-start"), unit: megabytes}}}
	for _, sys := range l.systems(s) {
		fresh := sys.oneAtATime
		if sys.fresh != nil {
			fresh.start = sys.fresh
		}
		sc.trials = append(sc.trials, trial{sys.name, func(ctx context.Context, dir string) ([]float64, error) {
			for _, t := range sys.tools {
				if _, err := l.tools.path(ctx, t); err != nil {
					return nil, err
				}
			}
			start := time.Now()
			return withBroker(fresh, s, func(ctx context.Context, _ string, b broker) ([]float64, error) {
				manifest, _, err := load.Produce(ctx, b, load.Workload{RecordSize: int(s.size), Count: 1})
				if err == nil {
					_, err = load.Consume(ctx, b, manifest)
				}
				if err != nil {
					return nil, err
				}
				took := millisecondsOf(time.Since(start))
				resident, err := b.processes().residentMB(residentNow)
				return []float64{took, resident}, err
			})(ctx, dir)
		}})
	}
	return sc
}
