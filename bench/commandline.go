package main

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"time"

	"github.com/leatstream/leat/internal/load"
)

// produceCommand times `leat produce < file` and `redis-cli --pipe < file`, from
// the start of the process to its exit.
func (l *lab) produceCommand(s shape) scenario {
	// A command cannot be cut short, so the files are sized to take a few seconds.
	long, short := workloadOf(l.runBytes/2, s.size), workloadOf(l.runBytes/16, s.size)

	leat := l.withLeat(s, func(ctx context.Context, dir string, node *leatNode) (float64, error) {
		return l.timeInput(ctx, node.command(ctx, "produce", topicName), inputFile{dir, appendLine}, long, node)
	})
	goClient := l.withLeat(s, func(ctx context.Context, _ string, node *leatNode) (float64, error) {
		return l.produceAndCheck(ctx, node, long)
	})
	redis := func(ctx context.Context, dir string) ([]float64, error) {
		path, err := l.tools.path(ctx, redisCLI)
		if err != nil {
			return nil, err
		}
		b, err := l.startRedis(ctx, dir, s, 0)
		if err != nil {
			return nil, err
		}
		defer b.close()
		pipe := command(ctx, path, "-h", "127.0.0.1", "-p", b.port, "--pipe")
		rate, err := l.timeInput(ctx, pipe, inputFile{dir, appendXADD}, short, b)
		return []float64{rate}, err
	}
	return scenario{
		rows:   []row{{name: s.name("produce", "cli"), unit: recordsPerSecond, baseline: "Go client"}},
		trials: []trial{{leatColumn, leat}, {"redis", redis}, {baselineColumn, goClient}},
	}
}

// timeInput writes the workload to a file, times cmd with that as its input, and
// checks what has arrived.
func (l *lab) timeInput(ctx context.Context, cmd *exec.Cmd, file inputFile, w load.Workload, arrived load.Source) (float64, error) {
	manifest, _, err := load.Produce(ctx, file, w)
	if err != nil {
		return 0, err
	}
	input, err := os.Open(file.path())
	if err != nil {
		return 0, err
	}
	defer input.Close()
	cmd.Stdin = input
	if err := l.prepareToWrite(manifest.Bytes()); err != nil {
		return 0, err
	}
	produced, err := timeCommand(cmd, manifest)
	if err != nil {
		return 0, err
	}
	_, err = load.Consume(ctx, arrived, manifest)
	return produced.RecordsPerSecond(), err
}

// consumeCommand times `leat consume -B -d > /dev/null`.
func (l *lab) consumeCommand(s shape) scenario {
	leat := l.withRecords(s, func(ctx context.Context, node *leatNode, manifest *load.Manifest) (float64, error) {
		consume := func() *exec.Cmd { return node.command(ctx, "consume", topicName, "-B", "-d") }
		if err := checkOutput(consume(), manifest); err != nil {
			return 0, err
		}
		return l.readRate(func() (load.Throughput, error) { return timeCommand(consume(), manifest) })
	})
	return scenario{
		rows:   []row{{name: s.name("consume", "cli"), unit: recordsPerSecond, baseline: "Go client"}},
		trials: []trial{{leatColumn, leat}, l.plainConsumeBaseline(s)},
	}
}

func timeCommand(cmd *exec.Cmd, manifest *load.Manifest) (load.Throughput, error) {
	start := time.Now()
	err := runCommand(cmd)
	return load.Throughput{Records: manifest.Count(), Bytes: manifest.Bytes(), Elapsed: time.Since(start)}, err
}

// checkOutput runs cmd, which must print the manifest's records as lines.
func checkOutput(cmd *exec.Cmd, manifest *load.Manifest) error {
	checker := manifest.Checker()
	cmd.Stdout = &lineWriter{each: checker.Check}
	return cmp.Or(runCommand(cmd), checker.Finish())
}
