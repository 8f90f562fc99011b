package connector

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/task"
)

// A meter keeps a task's progress up to date.
type meter struct {
	*task.Progress
	failures atomic.Int64
	// running is whether the other side has answered since the last failure.
	running atomic.Bool

	mu sync.Mutex
	// stalls is how many calls the cluster has been slow to answer.
	stalls int
	// quietUntil keeps skipped records from flooding the log.
	quietUntil time.Time
}

// Status returns how the connector is doing, and how many of its attempts have failed. Any goroutine may call it.
func (r *Runner) Status() (_ client.TaskStatus, failures int64) {
	return r.meter.Status(), r.meter.failures.Load()
}

func (r *Runner) working() {
	m := &r.meter
	if m.running.Load() {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.running.Swap(true) && m.stalls == 0 {
		m.Running()
		r.env.Log.Info("running")
	}
}

// stallPatience is how long the cluster may take to answer before that is shown.
const stallPatience = 2 * time.Second

var errStalled = fmt.Errorf("the cluster has not answered for %s", stallPatience)

// awaitCluster makes a call that retries by itself, and shows when that takes long.
func (r *Runner) awaitCluster(call func() error) error {
	m, shown := &r.meter, make(chan struct{})
	timer := time.AfterFunc(stallPatience, func() {
		defer close(shown)
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.stalls++; m.stalls == 1 {
			m.Retrying(errStalled)
			r.env.Log.Warn("retrying", "error", errStalled)
		}
	})
	err := call()
	if !timer.Stop() {
		<-shown
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.stalls--; m.stalls == 0 && err == nil && m.running.Load() && m.Status().State == client.TaskRetrying {
			m.Running()
			r.env.Log.Info("running")
		}
	}
	return err
}

// skipped notes a record that on-error goes past.
func (r *Runner) skipped(e *client.RecordError) {
	m := &r.meter
	counter, message := &m.Skipped, "skipped a record"
	if r.config.OnError.DeadLetter != "" {
		counter, message = &m.DeadLettered, "made a dead letter of a record"
	}
	count := counter.Add(1)
	m.mu.Lock()
	defer m.mu.Unlock()
	if now := time.Now(); count <= 10 || now.After(m.quietUntil) {
		m.quietUntil = now.Add(time.Second)
		r.env.Log.Warn(message, "error", refusal(e), "count", count)
	}
}

func (r *Runner) moduleLog(module, line string) { r.env.Log.Info(line, "smartmodule", module) }
