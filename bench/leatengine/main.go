// Leatengine times leat's transforms with no broker around them, as package
// enginejob describes.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"log"
	"os"
	"syscall"
	"time"

	"github.com/leatstream/leat/bench/enginejob"
	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/transform"
	"github.com/leatstream/leat/internal/transform/builtin"
	"github.com/leatstream/leat/internal/transform/wasm"
)

// batchBytes is how much a node gives a chain at a time.
const batchBytes = 256 << 10

func main() {
	var job enginejob.Job
	if err := json.NewDecoder(os.Stdin).Decode(&job); err != nil {
		log.Fatal(err)
	}
	report, err := run(context.Background(), job)
	if err == nil {
		err = json.NewEncoder(os.Stdout).Encode(report)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, job enginejob.Job) (report enginejob.Report, err error) {
	input, err := os.ReadFile(job.Input)
	if err != nil {
		return report, err
	}
	batches := encode(input)
	module, err := load(ctx, job.Module)
	if err != nil {
		return report, err
	}
	s := newStream(transform.Stage{Name: job.Module, Module: module, Params: job.Params, Stateless: job.Stateless})
	defer s.lanes.Close()
	if err := s.save(ctx, batches, job.Output); err != nil {
		return report, err
	}

	count := func(results []batch.Record) func() {
		return func() { report.Results += int64(len(results)) }
	}
	start, cpuStart := time.Now(), cpuTime()
	for ; report.Passes == 0 || time.Since(start) < job.Duration; report.Passes++ {
		s.feed(ctx, batches, count)
	}
	err = s.flow.Wait()
	report.Elapsed, report.CPU = time.Since(start), cpuTime()-cpuStart
	return report, err
}

func load(ctx context.Context, module string) (transform.Module, error) {
	if native, ok := builtin.Find(module); ok {
		return native.Module, nil
	}
	code, err := os.ReadFile(module)
	if err != nil {
		return nil, err
	}
	return wasm.New(wasm.Limits{}).Compile(ctx, code)
}

// encode makes a record of each line.
func encode(lines []byte) (batches []batch.Batch) {
	var builder batch.Builder
	var offset int64
	for line := range bytes.Lines(lines) {
		builder.Add(&batch.Record{Offset: offset, Value: line[:len(line)-1]})
		offset++
		if lines = lines[len(line):]; builder.Size() >= batchBytes || len(lines) == 0 {
			encoded := builder.Finish()
			encoded.Seal(batch.Anonymous())
			batches = append(batches, encoded)
		}
	}
	return batches
}

// cpuTime is that of all threads, the garbage collector's included.
func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only on bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
