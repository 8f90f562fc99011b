package main

import (
	"context"
	"path/filepath"
	"time"

	"github.com/leatstream/leat/internal/load"
)

// fileSource times the file source against `leat produce`, on the same file.
func (l *lab) fileSource(s shape) scenario {
	w := workloadOf(l.runBytes/2, s.size)
	source := l.withLeat(s, func(ctx context.Context, dir string, node *leatNode) (float64, error) {
		return l.timeFileSource(ctx, node, inputFile{dir, appendLine}, w)
	})
	produce := l.withLeat(s, func(ctx context.Context, dir string, node *leatNode) (float64, error) {
		return l.timeInput(ctx, node.command(ctx, "produce", topicName), inputFile{dir, appendLine}, w, node)
	})
	return scenario{
		rows:   []row{{name: s.name("connector/file-source"), unit: recordsPerSecond, baseline: "leat produce"}},
		trials: []trial{{leatColumn, source}, {baselineColumn, produce}},
	}
}

func (l *lab) timeFileSource(ctx context.Context, node *leatNode, file inputFile, w load.Workload) (float64, error) {
	manifest, _, err := load.Produce(ctx, file, w)
	if err != nil {
		return 0, err
	}
	if err := l.prepareToWrite(manifest.Bytes()); err != nil {
		return 0, err
	}
	start := time.Now()
	source, err := node.startConnector(ctx, file.dir, "file-source", "path: ., pattern: "+filepath.Base(file.path()))
	if err != nil {
		return 0, err
	}
	defer source.kill()
	if err := source.awaitRecords(ctx, node, manifest.Count()); err != nil {
		return 0, err
	}
	rate := float64(manifest.Count()) / time.Since(start).Seconds()
	_, err = load.Consume(ctx, node, manifest)
	return rate, err
}
