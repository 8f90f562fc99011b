package main

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/leatstream/leat/client"
)

// seeks is few, so that in a large partition each is the first in its segment.
const seeks = 9

// timeSeeks returns the median wait for the first record from an offset, and from
// a time, over evenly spaced places among the records in dir.
func (l *lab) timeSeeks(ctx context.Context, dir string, records int64) (byOffsetMS, byTimeMS float64, err error) {
	var places [seeks]client.Record
	offsetOf := func(i int) int64 { return records * int64(i+1) / (seeks + 1) }
	byOffsetMS, err = l.afterRestart(ctx, dir, func(node *leatNode, i int) (err error) {
		if places[i], err = node.firstRecord(ctx, client.FromOffset(offsetOf(i))); err == nil && places[i].Offset != offsetOf(i) {
			return fmt.Errorf("a seek to offset %d found offset %d", offsetOf(i), places[i].Offset)
		}
		return err
	})
	if err != nil {
		return 0, 0, err
	}
	byTimeMS, err = l.afterRestart(ctx, dir, func(node *leatNode, i int) error {
		found, err := node.firstRecord(ctx, client.FromTime(places[i].Time))
		if err == nil && (found.Offset > places[i].Offset || found.Time.Before(places[i].Time)) {
			return fmt.Errorf("a seek to %s, the time of offset %d, found offset %d of %s", places[i].Time, places[i].Offset, found.Offset, found.Time)
		}
		return err
	})
	return byOffsetMS, byTimeMS, err
}

// afterRestart starts a node in dir, and returns the median time of its seeks.
func (l *lab) afterRestart(ctx context.Context, dir string, seek func(node *leatNode, i int) error) (float64, error) {
	node, err := l.startLeatNode(ctx, dir, access{})
	if err != nil {
		return 0, err
	}
	defer node.close()
	if _, err := node.Stored(ctx); err != nil {
		return 0, err
	}
	var waits []float64
	for i := range seeks {
		start := time.Now()
		if err := seek(node, i); err != nil {
			return 0, err
		}
		waits = append(waits, millisecondsOf(time.Since(start)))
	}
	return median(waits), node.servers[0].end(syscall.SIGTERM)
}

// firstRecord makes a consumer, and closes it at its first record.
func (n *leatNode) firstRecord(ctx context.Context, options ...client.ConsumerOption) (client.Record, error) {
	consumer, err := n.Client.Consumer(ctx, topicName, append(options, client.StopAtEnd())...)
	if err != nil {
		return client.Record{}, err
	}
	defer consumer.Close()
	for record, err := range consumer.Records(ctx) {
		return record, err
	}
	return client.Record{}, errors.New("a consumer found no record")
}
