package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/leatstream/leat/bench/enginejob"
)

const fluvioColumn = "fluvio"

// engineShare is how many times shorter a run of an engine is than a run that writes.
const engineShare = 5

// A contest is a task that programs with no broker around them do on the same records.
type contest struct {
	*lab
	task
	size    recordSize
	results agreement
}

// An entry is one program's part in a contest.
type entry struct {
	program   tool
	builtin   string
	stateless bool
	cpus      []int
	duration  time.Duration
}

// oneCore sets leat's engine against Fluvio's.
func (l *lab) oneCore(t task, size recordSize) scenario {
	c := &contest{lab: l, task: t, size: size}
	fluvio := entry{program: fluvioTool, cpus: l.cpus[:1], duration: l.duration / engineShare}
	return scenario{
		rows:   []row{{name: transformRow(t.name, size.String()), unit: recordsPerSecond}},
		trials: []trial{{leatColumn, c.trial(c.leatOn(l.cpus[:1]))}, {fluvioColumn, c.trial(fluvio)}},
	}
}

func (c *contest) leatOn(cpus []int) entry {
	return entry{program: leatEngineTool, builtin: c.builtin, cpus: cpus, duration: c.duration / engineShare}
}

func (c *contest) trial(e entry) trialFunc {
	return func(ctx context.Context, dir string) ([]float64, error) {
		_, rate, err := c.run(ctx, dir, e)
		return []float64{rate}, err
	}
}

// run returns the entry's report, and the records that it took in a second.
func (c *contest) run(ctx context.Context, dir string, e entry) (report enginejob.Report, rate float64, err error) {
	r, err := c.prepare(ctx, dir, e)
	if err != nil {
		return report, 0, err
	}
	if err := runCommand(r.cmd); err != nil {
		return report, 0, err
	}
	return c.score(r)
}

// An attempt is an entry's process, and what is needed to score it.
type attempt struct {
	cmd     *exec.Cmd
	printed bytes.Buffer
	output  string
	records int64
	cores   int
}

// leakBytes is more than a guest of Fluvio's engine takes from the system in a run.
const leakBytes = 256 << 20

func (c *contest) prepare(ctx context.Context, dir string, e entry) (*attempt, error) {
	program, err := c.tools.path(ctx, e.program)
	if err != nil {
		return nil, err
	}
	job := enginejob.Job{
		Module: e.builtin, Params: c.params, Stateless: e.stateless, Duration: e.duration,
		Input: filepath.Join(dir, "input"), Output: filepath.Join(dir, fmt.Sprint("output", e.cpus[0])),
	}
	if job.Module == "" {
		if job.Module, err = c.tools.path(ctx, c.guest); err != nil {
			return nil, err
		}
	}
	lines, records := c.corpus.lines(c.size, min(corpusBytes, c.runBytes))
	if err := os.WriteFile(job.Input, lines, 0o600); err != nil {
		return nil, err
	}
	asked, _ := json.Marshal(job) // it has only strings and numbers
	a := &attempt{cmd: command(ctx, "taskset", "--cpu-list", cpuList(e.cpus), program), output: job.Output, records: records, cores: len(e.cpus)}
	a.cmd.Stdin, a.cmd.Stdout = bytes.NewReader(asked), &a.printed
	return a, touchMemory(leakBytes) // prepareToWrite says why
}

// score checks the results of a finished attempt.
func (c *contest) score(a *attempt) (report enginejob.Report, rate float64, err error) {
	if err := json.Unmarshal(a.printed.Bytes(), &report); err != nil {
		return report, 0, err
	}
	lines, err := os.ReadFile(a.output)
	if err != nil {
		return report, 0, err
	}
	var got digest
	if err := eachLine(lines, got.addJSON); err != nil {
		return report, 0, err
	}
	if report.Results != report.Passes*got.count {
		return report, 0, fmt.Errorf("%d passes gave %d results, and the first gave %d", report.Passes, report.Results, got.count)
	}
	spent := report.Elapsed
	if c.byCPUTime {
		spent = report.CPU / time.Duration(a.cores)
	}
	return report, float64(report.Passes*a.records) / spent.Seconds(), c.results.check(got)
}
