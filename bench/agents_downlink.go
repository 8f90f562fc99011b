package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/leatstream/leat/downlink"
	"github.com/leatstream/leat/internal/load"
)

func (l *lab) downlinks(entries int64) scenario {
	steps := []func(context.Context, *downlink.Client, int64) (float64, error){putEntries, syncEntries, l.setValues}
	run := func(ctx context.Context, dir string) (figures []float64, err error) {
		_, err = l.withAgents("", func(ctx context.Context, node *leatNode) (float64, error) {
			for _, step := range steps {
				c, err := downlink.Connect(ctx, downlink.Addresses(node.http))
				if err != nil {
					return 0, err
				}
				figure, err := step(ctx, c, entries)
				if c.Close(); err != nil {
					return 0, err
				}
				figures = append(figures, figure)
			}
			return 0, nil
		})(ctx, dir)
		return figures, err
	}
	return scenario{
		rows: []row{
			{name: "agents/downlink/put", unit: recordsPerSecond},
			{name: "agents/downlink/sync", unit: recordsPerSecond},
			{name: "agents/downlink/set", unit: microseconds},
		},
		trials: []trial{{leatColumn, run}},
	}
}

func itemName(n int64) string { return "item" + strconv.FormatInt(n, 10) }

func putEntries(ctx context.Context, c *downlink.Client, entries int64) (float64, error) {
	cart, err := downlink.OpenMap[string, int64](ctx, c, "/unit/0", "cart")
	if err != nil {
		return 0, err
	}
	start := time.Now()
	err = cart.PutAll(ctx, func(yield func(string, int64) bool) {
		for n := range entries {
			if !yield(itemName(n), n) {
				return
			}
		}
	})
	return float64(entries) / time.Since(start).Seconds(), err
}

func syncEntries(ctx context.Context, c *downlink.Client, entries int64) (float64, error) {
	start := time.Now()
	cart, err := downlink.OpenMap[string, int64](ctx, c, "/unit/0", "cart")
	if err != nil {
		return 0, err
	}
	all, err := cart.Entries()
	rate := float64(entries) / time.Since(start).Seconds()
	isWrong := func(e downlink.Entry[string, int64]) bool { return e.Key != itemName(e.Value) }
	if err == nil && (int64(len(all)) != entries || slices.ContainsFunc(all, isWrong)) {
		err = fmt.Errorf("the map's %d entries are not the %d that were put", len(all), entries)
	}
	return rate, err
}

func (l *lab) setValues(ctx context.Context, c *downlink.Client, _ int64) (float64, error) {
	latest, err := downlink.OpenValue[int](ctx, c, "/unit/0", "latest")
	if err != nil {
		return 0, err
	}
	var waits load.Latencies
	for began := time.Now(); len(waits) == 0 || time.Since(began) < l.briefly(); {
		start := time.Now()
		if err := latest.Set(ctx, len(waits)); err != nil {
			return 0, err
		}
		waits = append(waits, time.Since(start))
	}
	slices.Sort(waits)
	return microsecondsOf(waits.Percentile(50)), nil
}
