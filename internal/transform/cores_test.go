package transform_test

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/leatstream/leat/internal/transform"
)

// A crowd is endless streams of one module, each record of which takes a while.
type crowd struct{ running atomic.Int64 }

func startCrowd(t *testing.T, cores *transform.Cores, streams int, work time.Duration) *crowd {
	c := &crowd{}
	stage, _ := stateless(func() {
		c.running.Add(1)
		defer c.running.Add(-1)
		time.Sleep(work)
	})
	ctx, cancel := context.WithCancel(t.Context())
	var flows sync.WaitGroup
	for range streams {
		flows.Go(func() {
			lanes := transform.NewLanes([]transform.Stage{stage}, cores)
			defer lanes.Close()
			_ = flowOf(ctx, lanes, math.MaxInt) // it ends with ctx
		})
	}
	t.Cleanup(func() {
		cancel()
		flows.Wait()
		time.Sleep(time.Second) // for the last review
	})
	return c
}

// write has writes flow for a second.
func write(cores *transform.Cores) {
	for range 100 {
		cores.NoteWrite()
		time.Sleep(10*time.Millisecond + time.Microsecond)
	}
	synctest.Wait()
}

func TestChainsLeaveCoresToWrites(t *testing.T) {
	for count, beside := range map[int]int64{1: 1, 2: 1, 4: 3, 8: 6} {
		synctest.Test(t, func(t *testing.T) {
			cores := transform.NewCores(count)
			c := startCrowd(t, cores, 10, 20*time.Millisecond)
			want := func(when string, running int64) {
				synctest.Wait()
				if got := c.running.Load(); got != running {
					t.Errorf("%s writes, %d of %d cores run chains, want %d", when, got, count, running)
				}
			}
			want("before", int64(count))
			write(cores)
			want("during", beside)
			time.Sleep(200 * time.Millisecond)
			want("after", int64(count))
		})
	}
}

// T1
func TestNeitherBusyNorLoopingModulesHoldUpAQuietStream(t *testing.T) {
	for _, work := range []time.Duration{20 * time.Millisecond, time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			cores := transform.NewCores(2)
			cores.NoteWrite()
			c := startCrowd(t, cores, 50, work)
			write(cores)
			if running := c.running.Load(); running > 2 {
				t.Errorf("%d records of %v each run beside writes", running, work)
			}
			stage, _ := stateless(func() {})
			quiet := transform.NewLanes([]transform.Stage{stage}, cores)
			defer quiet.Close()
			for range 5 {
				write(cores)
				start := time.Now()
				if err := flowOf(t.Context(), quiet, 1); err != nil || time.Since(start) > 20*time.Millisecond {
					t.Errorf("beside records of %v, one waited %v: %v", work, time.Since(start), err)
				}
			}
		})
	}
}
