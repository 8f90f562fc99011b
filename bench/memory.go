package main

import (
	"context"
	"errors"
	"strings"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/load"
)

// bulk is the shape of the records that fill a node.
var bulk = shape{size: 1 << 10, replicas: 1, durability: synced}

// restingMB is a node's resident memory after a moment with nothing to do.
func (l *lab) restingMB(ctx context.Context, node *leatNode) (float64, error) {
	if err := pause(ctx, l.briefly()); err != nil {
		return 0, err
	}
	return node.servers[0].residentMB(residentNow)
}

// idleNode has one empty topic and one connected client.
func (l *lab) idleNode() scenario {
	idle := l.withLeat(bulk, func(ctx context.Context, _ string, node *leatNode) (float64, error) {
		return l.restingMB(ctx, node)
	})
	return scenario{rows: []row{{name: "memory/idle", unit: megabytes}}, trials: []trial{{leatColumn, idle}}}
}

// stalledConsumer writes past a consumer that is connected and reads nothing.
func (l *lab) stalledConsumer() scenario {
	write := func(ctx context.Context, _ string, node *leatNode) (float64, error) {
		if _, _, err := l.produce(ctx, node, workloadOf(l.runBytes/4, bulk.size)); err != nil {
			return 0, err
		}
		return node.servers[0].residentMB(residentPeak)
	}
	stallAndWrite := func(ctx context.Context, dir string, node *leatNode) (float64, error) {
		consumer, err := node.Client.Consumer(ctx, topicName, client.FromBeginning())
		if err != nil {
			return 0, err
		}
		defer consumer.Close()
		return write(ctx, dir, node)
	}
	return scenario{
		rows:   []row{{name: "memory/stalled-consumer", unit: megabytes, baseline: "no consumer"}},
		trials: []trial{{leatColumn, l.withLeat(bulk, stallAndWrite)}, {baselineColumn, l.withLeat(bulk, write)}},
	}
}

// fullNode compares a node that stores a lot with one that stores a hundredth of it.
func (l *lab) fullNode() scenario {
	little := l.storedBytes / 100
	stored := strings.NewReplacer(".0 ", "", " ", "").Replace(humanize.Bytes(uint64(l.storedBytes))) + "-stored"
	baseline := humanize.Bytes(uint64(little)) + " stored"
	return scenario{
		rows: []row{
			{name: "memory/" + stored, unit: megabytes, baseline: baseline},
			{name: "restart/" + stored, unit: milliseconds, baseline: baseline},
			{name: "memory/" + stored + "/read-back", unit: megabytes, baseline: baseline},
			{name: "seek/" + stored + "/by-offset", unit: milliseconds, baseline: baseline},
			{name: "seek/" + stored + "/by-time", unit: milliseconds, baseline: baseline},
		},
		trials: []trial{{leatColumn, l.fillAndRestart(l.storedBytes)}, {baselineColumn, l.fillAndRestart(little)}},
		once:   true,
	}
}

func (l *lab) fillAndRestart(bytes int64) trialFunc {
	return func(ctx context.Context, dir string) ([]float64, error) {
		manifest, filledMB, err := l.fill(ctx, dir, workloadOf(bytes, bulk.size))
		if err != nil {
			return nil, err
		}
		start := time.Now()
		node, err := l.startLeatNode(ctx, dir, access{})
		if err != nil {
			return nil, err
		}
		defer node.close()
		if _, err := node.Stored(ctx); err != nil { // it answers once the partition is open
			return nil, err
		}
		restartMS := millisecondsOf(time.Since(start))
		if _, err := load.Consume(ctx, node, manifest); err != nil {
			return nil, err
		}
		readMB, err := node.servers[0].residentMB(residentPeak)
		if err = errors.Join(err, node.servers[0].end(syscall.SIGTERM)); err != nil {
			return nil, err
		}
		byOffsetMS, byTimeMS, err := l.timeSeeks(ctx, dir, manifest.Count())
		return []float64{filledMB, restartMS, readMB, byOffsetMS, byTimeMS}, err
	}
}

// fill starts a node, writes to it, measures its memory and shuts it down.
func (l *lab) fill(ctx context.Context, dir string, w load.Workload) (manifest *load.Manifest, residentMB float64, err error) {
	node, err := l.startLeat(ctx, dir, bulk)
	if err != nil {
		return nil, 0, err
	}
	defer node.close()
	if manifest, _, err = load.Produce(ctx, node, w); err != nil {
		return nil, 0, err
	}
	if residentMB, err = node.servers[0].residentMB(residentPeak); err != nil {
		return nil, 0, err
	}
	return manifest, residentMB, node.servers[0].end(syscall.SIGTERM)
}
