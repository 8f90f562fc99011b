package main

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"syscall"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/load"
)

// newStream times the wait for a stream's first record. Fluvio's engine compiles
// the module for each stream, which a node of leat's does only for its first.
func (l *lab) newStream(t task) scenario {
	c := &contest{lab: l, task: t, size: smallSynced.size}
	fluvio := func(ctx context.Context, dir string) ([]float64, error) {
		report, _, err := c.run(ctx, dir, entry{program: fluvioTool, cpus: l.cpus})
		return []float64{millisecondsOf(report.FirstBatch), millisecondsOf(report.FirstBatch)}, err
	}
	leat := func(ctx context.Context, dir string) ([]float64, error) {
		chain, err := l.leaveModuleAndRecords(ctx, dir, t)
		if err != nil {
			return nil, err
		}
		var coldMS float64
		warmMS, err := l.afterRestart(ctx, dir, func(node *leatNode, i int) error {
			start := time.Now()
			_, err := node.firstRecord(ctx, client.FromBeginning(), client.Chain(chain...))
			if i == 0 {
				coldMS = millisecondsOf(time.Since(start))
			}
			return err
		})
		return []float64{warmMS, coldMS}, err
	}
	return scenario{
		rows: []row{
			{name: transformRow("first-record"), unit: milliseconds},
			{name: transformRow("first-record", "after-restart"), unit: milliseconds},
		},
		trials: []trial{{leatColumn, leat}, {fluvioColumn, fluvio}},
	}
}

// leaveModuleAndRecords starts a node, gives it what the task needs, and shuts it down.
func (l *lab) leaveModuleAndRecords(ctx context.Context, dir string, t task) ([]client.Step, error) {
	node, err := l.startLeat(ctx, dir, smallSynced)
	if err != nil {
		return nil, err
	}
	defer node.close()
	chain, err := l.chainOf(ctx, node, []task{t})
	if err != nil {
		return nil, err
	}
	if err := l.draw(t.corpus, smallSynced.size, min(corpusBytes, l.runBytes)/int64(smallSynced.size)).produce(ctx, node); err != nil {
		return nil, err
	}
	return chain, node.servers[0].end(syscall.SIGTERM)
}

// longStream compares the memory of a long stream with that of a hundredth of it.
func (l *lab) longStream() scenario {
	records := l.storedBytes / 100
	name, baseline := fmt.Sprint(records, "-records"), fmt.Sprint(records/100, " records")
	return scenario{
		rows: []row{
			{name: transformRow("memory", name, "guest"), unit: megabytes, baseline: baseline},
			{name: transformRow("memory", name, "node"), unit: megabytes, baseline: baseline},
		},
		trials: []trial{{leatColumn, l.weighStream(records)}, {baselineColumn, l.weighStream(records / 100)}},
		once:   true,
	}
}

// weighStream reads so many records through a map that adds its own size to each.
func (l *lab) weighStream(records int64) trialFunc {
	const recordBytes, weightBytes, pageBytes = 32, 4, 64 << 10
	return func(ctx context.Context, dir string) ([]float64, error) {
		manifest, _, err := l.fill(ctx, dir, load.Workload{RecordSize: recordBytes, Count: records})
		if err != nil {
			return nil, err
		}
		node, err := l.startLeatNode(ctx, dir, access{}) // anew, so that its peak is the stream's
		if err != nil {
			return nil, err
		}
		defer node.close()
		if node.Chain, err = l.chainOf(ctx, node, []task{{guest: benchGuest("weigh")}}); err != nil {
			return nil, err
		}
		var pages uint32
		checker := manifest.Checker()
		err = node.Consume(ctx, func(value []byte) error {
			if len(value) != recordBytes+weightBytes {
				return load.ErrAltered
			}
			pages = max(pages, binary.BigEndian.Uint32(value[recordBytes:]))
			return checker.Check(value[:recordBytes])
		})
		if err = cmp.Or(err, checker.Finish()); err != nil {
			return nil, err
		}
		nodeMB, err := node.servers[0].residentMB(residentPeak)
		return []float64{float64(pages) * pageBytes / 1e6, nodeMB}, err
	}
}
