package transform_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/transform"
)

// applyAll returns a job that gives deliver a description of each result, and how many inputs it covers.
func applyAll(ctx context.Context, in []batch.Record, deliver func(consumed int, lines []string) error) func(*transform.Lane) error {
	return func(lane *transform.Lane) error {
		for len(in) > 0 {
			result, fault := lane.Apply(ctx, in)
			in = in[result.Consumed:]
			lines, bytes := describe(result.Records), 0
			if result.Failure != nil {
				lines = append(lines, result.Failure.Error())
			}
			for i := range result.Records {
				bytes += result.Records[i].Size()
			}
			runtime.Gosched()
			if err := lane.Deliver(bytes, func() error { return deliver(result.Consumed, lines) }); fault != nil || err != nil {
				return errors.Join(fault, err)
			}
		}
		return nil
	}
}

// run returns what applyAll would deliver for all the records, and then any error.
func (m *model) run(records []batch.Record) (lines []string) {
	for _, r := range records {
		results, failure := m.apply(r)
		if lines = append(lines, describe(results)...); failure == nil {
			continue
		}
		if lines = append(lines, failure.Error()); failure.Reason == "trapped" {
			break
		}
	}
	return lines
}

// However a stream is cut into jobs, and wherever its reader pauses, lanes give what one
// instance would.
func TestParallelEqualsSerial(t *testing.T) {
	errPause := errors.New("pause")
	rapid.Check(t, func(t *rapid.T) {
		var stages []transform.Stage
		for i := range rapid.IntRange(1, 3).Draw(t, "steps") {
			stateful := rapid.IntRange(0, 5).Draw(t, "stateful at 5") == 5
			stages = append(stages, transform.Stage{Name: fmt.Sprint("step ", i), Module: drawFake(t, stateful), Stateless: !stateful})
		}
		lanes := transform.NewLanes(stages, transform.NewCores(rapid.IntRange(1, 4).Draw(t, "cores")))
		records, pauseEvery := drawRecords(t), rapid.IntRange(1, 30).Draw(t, "pause every")

		var got []string
		done, deliveries := 0, 0
		deliver := func(consumed int, lines []string) error {
			done, got = done+consumed, append(got, lines...)
			if deliveries++; deliveries%pauseEvery == 0 && consumed > 0 {
				return errPause
			}
			return nil
		}
		for err := errPause; errors.Is(err, errPause); {
			flow := lanes.Flow()
			for job := range slices.Chunk(records[done:], rapid.IntRange(1, 20).Draw(t, "job")) {
				if flow.Go(t.Context(), applyAll(t.Context(), job, deliver)) != nil {
					break
				}
			}
			if err = flow.Wait(); err != nil && !errors.Is(err, errPause) {
				got = append(got, err.Error())
			}
		}
		if diff := cmp.Diff(newModel(stages).run(records), got); diff != "" {
			t.Fatal(diff)
		}
		lanes.Close()
		for _, stage := range stages {
			if open := stage.Module.(*fake).open.Load(); open != 0 {
				t.Fatalf("%d instances are left", open)
			}
		}
	})
}

// stateless returns a stage that passes records on, each after a call to work.
func stateless(work func()) (transform.Stage, *fake) {
	module := &fake{kind: transform.Map, perRun: 1, newFunc: func() valueFunc {
		return func(value, _ []byte) ([][]byte, error) {
			work()
			return [][]byte{value}, nil
		}
	}}
	return transform.Stage{Module: module, Stateless: true}, module
}

// flowOf puts this many jobs of one record through lanes.
func flowOf(ctx context.Context, lanes *transform.Lanes, jobs int) error {
	flow := lanes.Flow()
	for range jobs {
		if flow.Go(ctx, applyAll(ctx, []batch.Record{{Value: []byte("a")}}, func(int, []string) error { return nil })) != nil {
			break
		}
	}
	return flow.Wait()
}

func TestLanesWidenWithWorkAndNarrowWithout(t *testing.T) {
	for _, test := range []struct {
		name      string
		change    func(*transform.Stage, *fake)
		instances int64
	}{
		{"stateless", func(*transform.Stage, *fake) {}, 4},
		{"short of memory", func(_ *transform.Stage, f *fake) { f.room = 2 }, 2},
		{"stateful", func(s *transform.Stage, _ *fake) { s.Stateless = false }, 1},
		{"aggregate", func(_ *transform.Stage, f *fake) { f.kind = transform.Aggregate }, 1},
		{"looks back", func(s *transform.Stage, _ *fake) { s.Past = func(func([]batch.Record, error) bool) {} }, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			const work, jobs = 10 * time.Millisecond, 40
			stage, module := stateless(func() { time.Sleep(work) })
			test.change(&stage, module)
			lanes := transform.NewLanes([]transform.Stage{stage}, transform.NewCores(4))
			defer lanes.Close()
			start := time.Now()
			err := flowOf(t.Context(), lanes, jobs)
			if took := time.Since(start); err != nil || module.open.Load() != test.instances || took != work*jobs/time.Duration(test.instances) {
				t.Errorf("%s: %d instances took %v: %v", test.name, module.open.Load(), took, err)
			}
			for ; time.Since(start) < 3*time.Second && err == nil; time.Sleep(100 * time.Millisecond) {
				err = flowOf(t.Context(), lanes, 1)
			}
			if open := module.open.Load(); open != 1 || err != nil {
				t.Errorf("%s: a quiet stream has %d instances: %v", test.name, open, err)
			}
		})
	}
}

func TestAStalledReaderBoundsTheWorkAhead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var made atomic.Int64
		count, _ := stateless(func() { made.Add(1) })
		inflate := repeater(10)
		inflate.Stateless = true
		lanes := transform.NewLanes([]transform.Stage{inflate, count}, transform.NewCores(2))
		defer lanes.Close()

		records, errGone := make([]batch.Record, 100), errors.New("the reader has gone")
		for i := range records {
			records[i] = batch.Record{Offset: int64(i), Value: padding[:100<<10]}
		}
		job := func() func(*transform.Lane) error {
			return applyAll(t.Context(), records, func(int, []string) error {
				time.Sleep(time.Hour)
				return errGone
			})
		}
		flow := lanes.Flow()
		for err := error(nil); err == nil; {
			err = flow.Go(t.Context(), job())
		}
		if err, bytes := flow.Wait(), made.Load()*100<<10; !errors.Is(err, errGone) || bytes > 10<<20 {
			t.Errorf("%d bytes were made before %v", bytes, err)
		}
	})
}
