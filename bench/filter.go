package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/load"
)

// filterText is in about one in six records of 128 bytes.
const filterText = "qz"

// filter reads through a Rust SmartModule, and counts the records that go in.
func (l *lab) filter(s shape) scenario {
	leat := l.withRecords(s, func(ctx context.Context, node *leatNode, manifest *load.Manifest) (float64, error) {
		filtered, err := l.uploadFilter(ctx, node)
		if err != nil {
			return 0, err
		}
		want, err := digestMatches(ctx, node, manifest)
		if err != nil {
			return 0, err
		}
		return l.readRate(func() (load.Throughput, error) {
			var got digest
			start := time.Now()
			err := filtered.Consume(ctx, got.add)
			if err == nil && got != want {
				err = fmt.Errorf("the filter kept %+v, not %+v", got, want)
			}
			return load.Throughput{Records: manifest.Count(), Elapsed: time.Since(start)}, err
		})
	})
	return scenario{
		rows:   []row{{name: s.name("consume", "filter"), unit: recordsPerSecond, baseline: "unfiltered"}},
		trials: []trial{{leatColumn, leat}, l.plainConsumeBaseline(s)},
	}
}

// uploadFilter returns the node's topic as it is seen through the filter.
func (l *lab) uploadFilter(ctx context.Context, node *leatNode) (load.Source, error) {
	filtered := node.LeatTopic
	filtered.Chain = []client.Step{{Module: filterTool.name, Params: map[string]string{"text": filterText}}}
	return filtered, l.upload(ctx, node, filterTool)
}

// digestMatches checks the stored records, and works out what the filter must keep.
func digestMatches(ctx context.Context, source load.Source, manifest *load.Manifest) (digest, error) {
	var matches digest
	checker := manifest.Checker()
	err := source.Consume(ctx, func(value []byte) error {
		if err := checker.Check(value); err != nil || !bytes.Contains(value, []byte(filterText)) {
			return err
		}
		return matches.add(value)
	})
	return matches, cmp.Or(err, checker.Finish())
}
