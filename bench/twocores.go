package main

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// twoCores gives a stateless module a second core. The limit is a process on each.
func (l *lab) twoCores(t task, size recordSize) scenario {
	c := &contest{lab: l, task: t, size: size}
	parallel := c.leatOn(l.cpus[:2])
	parallel.stateless = true
	apart := func(ctx context.Context, dir string) ([]float64, error) {
		var attempts [2]*attempt
		for i := range attempts {
			var err error
			if attempts[i], err = c.prepare(ctx, dir, c.leatOn(l.cpus[i:i+1])); err != nil {
				return nil, err
			}
		}
		var running errgroup.Group
		for _, a := range attempts {
			running.Go(func() error { return runCommand(a.cmd) })
		}
		if err := running.Wait(); err != nil {
			return nil, err
		}
		var sum float64
		for _, a := range attempts {
			_, rate, err := c.score(a)
			if err != nil {
				return nil, err
			}
			sum += rate
		}
		return []float64{sum}, nil
	}
	return scenario{
		rows:   []row{{name: transformRow(t.name, size.String(), "2-cores"), unit: recordsPerSecond, baseline: "one core"}},
		trials: []trial{{leatColumn, c.trial(parallel)}, {baselineColumn, c.trial(c.leatOn(l.cpus[:1]))}, {limitColumn, apart}},
	}
}
