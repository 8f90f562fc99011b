package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/leatstream/leat/downlink"
	"github.com/leatstream/leat/internal/load"
)

func (l *lab) downlinks(entries int64) []scenario {
	return []scenario{{
		rows:   []row{{name: "agents/downlink/put", unit: recordsPerSecond}, {name: "agents/downlink/sync", unit: recordsPerSecond}},
		trials: []trial{{leatColumn, l.ratesOf(smallSynced.size, entries, putCart, syncCart)}},
	}, {
		rows:   []row{{name: "agents/downlink/set", unit: microseconds}},
		trials: []trial{{leatColumn, l.withAgents("", l.setValues)}},
	}}
}

// A cartEntry is an order without its items.
type cartEntry struct {
	ID     int64  `json:"id"`
	User   string `json:"user"`
	Status string `json:"status"`
	Note   string `json:"note"`
}

type cart = downlink.Map[int64, cartEntry]

func putCart(ctx context.Context, t *trip) (time.Duration, error) {
	put, _, err := t.putAndSync(ctx)
	return put, err
}

func syncCart(ctx context.Context, t *trip) (time.Duration, error) {
	_, synced, err := t.putAndSync(ctx)
	return synced, err
}

// putAndSync has one client put the orders in a map, each under its number, and another sync them.
func (t *trip) putAndSync(ctx context.Context) (put, synced time.Duration, err error) {
	var pool []cartEntry
	for _, order := range t.orders.pool {
		pool = append(pool, mustDecode[cartEntry](order))
	}
	entry := func(n int64) cartEntry { return pool[n%int64(len(pool))] }
	if err := t.node.createAgents(ctx, t.dir, ""); err != nil {
		return 0, 0, err
	}
	put, err = t.timeCart(ctx, func(c *cart) error {
		return c.PutAll(ctx, func(yield func(int64, cartEntry) bool) {
			for n := range t.orders.count() {
				if !yield(n, entry(n)) {
					return
				}
			}
		})
	})
	if err != nil {
		return 0, 0, err
	}
	var all []downlink.Entry[int64, cartEntry]
	synced, err = t.timeCart(ctx, func(c *cart) (err error) { all, err = c.Entries(); return err })
	isWrong := func(e downlink.Entry[int64, cartEntry]) bool { return e.Value != entry(e.Key) }
	if err == nil && (int64(len(all)) != t.orders.count() || slices.ContainsFunc(all, isWrong)) {
		err = fmt.Errorf("the map's %d entries are not the %d that were put", len(all), t.orders.count())
	}
	return put, synced, err
}

func (t *trip) timeCart(ctx context.Context, use func(*cart) error) (time.Duration, error) {
	if err := t.settle(); err != nil {
		return 0, err
	}
	return timed(func() error {
		c, err := downlink.Connect(ctx, downlink.Addresses(t.node.http))
		if err != nil {
			return err
		}
		defer c.Close()
		opened, err := downlink.OpenMap[int64, cartEntry](ctx, c, "/unit/0", "cart")
		if err != nil {
			return err
		}
		return use(opened)
	})
}

func (l *lab) setValues(ctx context.Context, node *leatNode) (float64, error) {
	c, err := downlink.Connect(ctx, downlink.Addresses(node.http))
	if err != nil {
		return 0, err
	}
	defer c.Close()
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
