package main

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/leatstream/leat/internal/load"
)

// endToEnd puts the same records through a chain in each of the ways that a user can.
func (l *lab) endToEnd(name string, tasks ...task) scenario {
	ways := []struct {
		name string
		run  func(*chainRun, context.Context) (digest, time.Duration, error)
	}{
		{"consume", (*chainRun).consumer},
		{"consume/cli", (*chainRun).consumeCommand},
		{"produce/cli", (*chainRun).produceCommand},
		{"sm-test", (*chainRun).testCommand},
	}
	var sc scenario
	for _, way := range ways {
		sc.rows = append(sc.rows, row{name: transformRow("chain", name, smallSynced.size.String(), way.name), unit: recordsPerSecond})
	}
	var results agreement
	sc.trials = []trial{{leatColumn, func(ctx context.Context, dir string) (rates []float64, err error) {
		node, err := l.startLeat(ctx, dir, smallSynced)
		if err != nil {
			return nil, err
		}
		defer node.close()
		r, err := l.newChainRun(ctx, dir, node, tasks)
		if err != nil {
			return nil, err
		}
		for _, way := range ways {
			got, elapsed, err := way.run(r, ctx)
			if err != nil {
				return nil, err
			}
			if err := results.check(got); err != nil {
				return nil, err
			}
			rates = append(rates, float64(r.records)/elapsed.Seconds())
		}
		return rates, nil
	}}}
	return sc
}

// A chainRun is a node that has some records, the same records as lines, and a chain.
type chainRun struct {
	node    *leatNode // seen through the chain
	flags   []string  // the chain, for a command
	dir     string
	records int64
}

func (l *lab) newChainRun(ctx context.Context, dir string, node *leatNode, tasks []task) (r *chainRun, err error) {
	r = &chainRun{node: node, dir: dir}
	if node.Chain, err = l.chainOf(ctx, node, tasks); err != nil {
		return nil, err
	}
	if r.flags, err = l.chainFlags(ctx, tasks); err != nil {
		return nil, err
	}
	input := l.draw(tasks[0].corpus, smallSynced.size, l.runBytes/16/int64(smallSynced.size))
	lines := input.text(appendLine)
	r.records = input.count()
	if err := errors.Join(lines.save(filepath.Join(dir, "input")), input.produce(ctx, node)); err != nil {
		return nil, err
	}
	return r, l.prepareToWrite(lines.size())
}

// chainFlags names a guest by its file, since `sm test` has no cluster to ask.
func (l *lab) chainFlags(ctx context.Context, tasks []task) (flags []string, err error) {
	for _, t := range tasks {
		if t.builtin != "" {
			line, _ := json.Marshal(map[string]any{"uses": t.builtin, "with": t.params}) // it has only strings
			flags = append(flags, "--transforms-line", string(line))
			continue
		}
		path, err := l.tools.path(ctx, t.guest)
		if err != nil {
			return nil, err
		}
		flags = append(flags, "--smartmodule-path", path)
		for key, value := range t.params {
			flags = append(flags, "-e", key+"="+value)
		}
	}
	return flags, nil
}

func (r *chainRun) consumer(ctx context.Context) (got digest, elapsed time.Duration, err error) {
	start := time.Now()
	err = r.node.Consume(ctx, got.add)
	return got, time.Since(start), err
}

func (r *chainRun) consumeCommand(ctx context.Context) (digest, time.Duration, error) {
	return r.time(r.node.command(ctx, "consume", topicName, "-B", "-d"))
}

func (r *chainRun) testCommand(ctx context.Context) (digest, time.Duration, error) {
	return r.time(command(ctx, r.node.servers[0].cmd.Path, "sm", "test"))
}

func (r *chainRun) produceCommand(ctx context.Context) (got digest, elapsed time.Duration, err error) {
	topic := load.LeatTopic{Client: r.node.Client, Name: "transformed"}
	if err := createTopic(ctx, topic, smallSynced); err != nil {
		return got, 0, err
	}
	if _, elapsed, err = r.time(r.node.command(ctx, "produce", topic.Name)); err != nil {
		return got, 0, err
	}
	err = topic.Consume(ctx, got.add)
	return got, elapsed, err
}

// time runs cmd with the chain and the input file, and digests what it prints.
func (r *chainRun) time(cmd *exec.Cmd) (printed digest, elapsed time.Duration, err error) {
	input, err := os.Open(filepath.Join(r.dir, "input"))
	if err != nil {
		return printed, 0, err
	}
	defer input.Close()
	output, err := os.CreateTemp(r.dir, "output")
	if err != nil {
		return printed, 0, err
	}
	defer output.Close()
	cmd.Args, cmd.Stdin, cmd.Stdout = append(cmd.Args, r.flags...), input, output
	start := time.Now()
	if err := runCommand(cmd); err != nil {
		return printed, 0, err
	}
	elapsed = time.Since(start)
	lines, err := os.ReadFile(output.Name())
	if err == nil {
		err = eachLine(lines, printed.add)
	}
	return printed, elapsed, err
}
