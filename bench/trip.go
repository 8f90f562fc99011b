package main

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"time"
)

// A move takes a trip's orders through an interface, checks what arrives, and returns the time taken.
type move func(context.Context, *trip) (time.Duration, error)

// A trip is a new node with an empty topic, and fresh orders to move.
type trip struct {
	*lab
	dir    string // absolute, so that other programs can be told of it
	node   *leatNode
	orders series
}

func (l *lab) onTrip(ctx context.Context, parent string, size recordSize, count int64, work func(*trip) error) error {
	parent, err := filepath.Abs(parent)
	if err != nil {
		return err
	}
	return inNewFolder(parent, func(dir string) error {
		node, err := l.startLeat(ctx, dir, smallSynced)
		if err != nil {
			return err
		}
		defer node.close()
		return work(&trip{lab: l, dir: dir, node: node, orders: l.draw(order, size, count)})
	})
}

// ratesOf is a trial that gives each move a trip of its own.
func (l *lab) ratesOf(size recordSize, count int64, moves ...move) trialFunc {
	return func(ctx context.Context, dir string) (rates []float64, err error) {
		for _, move := range moves {
			if err := l.onTrip(ctx, dir, size, count, func(t *trip) error {
				elapsed, err := move(ctx, t)
				rates = append(rates, float64(t.orders.count())/elapsed.Seconds())
				return err
			}); err != nil {
				return nil, err
			}
		}
		return rates, nil
	}
}

// compare is a row that sets a move against its baseline.
func (l *lab) compare(name string, count int64, leat move, baseline string, other move) scenario {
	return scenario{
		rows:   []row{{name: name, unit: recordsPerSecond, baseline: baseline}},
		trials: []trial{{leatColumn, l.ratesOf(smallSynced.size, count, leat)}, {baselineColumn, l.ratesOf(smallSynced.size, count, other)}},
	}
}

// timeIn times a write, and then checks that the topic has just the wanted values.
func (t *trip) timeIn(ctx context.Context, wanted series, write func() error) (time.Duration, error) {
	want := wanted.expect(appendLine)
	if err := t.prepareToWrite(want.size()); err != nil {
		return 0, err
	}
	elapsed, err := timed(write)
	if err != nil {
		return 0, err
	}
	return elapsed, cmp.Or(t.node.Consume(ctx, want.line), want.finish())
}

// timeOut fills the topic, and then times a read that must meet an expectation.
func (t *trip) timeOut(ctx context.Context, stored series, want *expectation, read func() error) (time.Duration, error) {
	if err := errors.Join(stored.produce(ctx, t.node), t.settle()); err != nil {
		return 0, err
	}
	elapsed, err := timed(read)
	return elapsed, cmp.Or(err, want.finish())
}
