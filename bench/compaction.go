package main

import (
	"context"
	"fmt"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/load"
)

const (
	// storedBytesPerKey gives 10 million keys to the default of -stored.
	storedBytesPerKey = 1000
	compactedPoll     = 200 * time.Millisecond
)

// compaction writes every key twice, and then has the topic compacted.
func (l *lab) compaction(s shape) scenario {
	keys := l.storedBytes / storedBytesPerKey
	run := func(ctx context.Context, dir string) ([]float64, error) {
		node, err := l.startLeat(ctx, dir, s)
		if err != nil {
			return nil, err
		}
		defer node.close()
		var latest *load.Manifest
		for seed := range uint64(2) {
			w := load.Workload{Seed: seed, RecordSize: int(s.size), Count: keys, Keys: int(keys)}
			if latest, _, err = load.Produce(ctx, node, w); err != nil {
				return nil, err
			}
		}
		if err := l.settle(); err != nil {
			return nil, err
		}

		start := time.Now()
		// So short a tombstone time also does away with the rest before the first pass.
		if err := node.Client.Admin().AlterTopic(ctx, topicName, client.Compact(), client.TombstoneTime(time.Millisecond)); err != nil {
			return nil, err
		}
		if err := node.awaitOldest(ctx, keys); err != nil {
			return nil, err
		}
		elapsedMS := millisecondsOf(time.Since(start))
		peakMB, err := node.servers[0].residentMB(residentPeak)
		if err != nil {
			return nil, err
		}
		_, err = load.Consume(ctx, node, latest)
		return []float64{elapsedMS, peakMB}, err
	}
	name := fmt.Sprintf("%d-keys", keys)
	return scenario{
		rows:   []row{{name: s.name("compact", name), unit: milliseconds}, {name: "memory/compact/" + name, unit: megabytes}},
		trials: []trial{{leatColumn, run}},
		once:   true,
	}
}

// awaitOldest returns once no record is left below an offset.
func (n *leatNode) awaitOldest(ctx context.Context, offset int64) error {
	for {
		if oldest, err := n.firstRecord(ctx, client.FromBeginning()); err != nil || oldest.Offset >= offset {
			return err
		}
		if err := pause(ctx, compactedPoll); err != nil {
			return err
		}
	}
}
