package main

import (
	"context"
	"fmt"
	"os"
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
	config := filepath.Join(file.dir, "connector.yml")
	text := fmt.Appendf(nil, "{name: bench, type: file-source, topic: %s, parameters: {path: %q, pattern: %s}}", topicName, file.dir, filepath.Base(file.path()))
	if err := os.WriteFile(config, text, 0o600); err != nil {
		return 0, err
	}
	if err := l.prepareToWrite(manifest.Bytes()); err != nil {
		return 0, err
	}

	running, stop := context.WithCancelCause(ctx)
	cmd := node.command(running, "connector", "run", "-c", config)
	cmd.Env = append(os.Environ(), "LEAT_HOME="+filepath.Join(file.dir, "home"))
	start, ended := time.Now(), make(chan struct{})
	go func() {
		defer close(ended)
		stop(runCommand(cmd))
	}()
	for stored := int64(0); err == nil && stored < manifest.Count(); {
		if err = pause(running, 5*time.Millisecond); err == nil {
			stored, err = node.Stored(running)
		}
	}
	rate := float64(manifest.Count()) / time.Since(start).Seconds()
	stop(err)
	if <-ended; err != nil {
		return 0, context.Cause(running)
	}
	_, err = load.Consume(ctx, node, manifest)
	return rate, err
}
