package connector

import (
	"cmp"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/leatstream/leat/client"
)

// The states of a connector.
const (
	// Starting lasts until the other side has answered.
	Starting = "starting"
	Running  = "running"
	Retrying = "retrying"
	Failed   = "failed"
	Stopped  = "stopped"
)

// Status is how a connector is doing. Its counts are since it started.
type Status struct {
	State string
	// Records were stored in the topic, or confirmed by the target.
	Records int64
	// Skipped were refused, and passed over as on-error allows.
	Skipped int64
	// Failures counts the attempts that failed.
	Failures int64
	// Lag is the records that a sink has yet to get past, or that a source has on their way.
	Lag int64
	// LastError is why it is retrying or has failed.
	LastError string
}

// A meter keeps a Status.
type meter struct {
	records, skipped, lag atomic.Int64
	// running saves Working a lock.
	running atomic.Bool

	mu               sync.Mutex
	state, lastError string
	failures         int64
	// stall is why the cluster holds the connector up, while it does.
	stall string
	// quietUntil keeps skipped records from flooding the log.
	quietUntil time.Time
}

// Status may be called on any goroutine.
func (r *Runner) Status() Status {
	m := &r.meter
	m.mu.Lock()
	defer m.mu.Unlock()
	status := Status{cmp.Or(m.state, Starting), m.records.Load(), m.skipped.Load(), m.failures, m.lag.Load(), m.lastError}
	if m.stall != "" && status.LastError == "" {
		status.State, status.LastError = Retrying, m.stall
	}
	return status
}

func (r *Runner) working() {
	m := &r.meter
	if m.running.Load() {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.state != Failed && m.state != Stopped && !m.running.Swap(true) {
		m.state, m.lastError = Running, ""
		r.env.Log.Info("running")
	}
}

func (r *Runner) failing(err error) {
	r.env.Log.Warn("retrying", "error", err)
	m := &r.meter
	m.mu.Lock()
	defer m.mu.Unlock()
	m.running.Store(false)
	m.state, m.lastError = Retrying, r.config.Hide(err).Error()
	m.failures++
}

// stallPatience is how long the cluster may take to answer before that is shown.
const stallPatience = 2 * time.Second

// awaitCluster makes a call that retries by itself, and shows when that takes long.
func (r *Runner) awaitCluster(call func() error) error {
	const why = "the cluster has not answered for some seconds"
	m, shown := &r.meter, make(chan struct{})
	show := func(stall string) {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.stall = stall
	}
	timer := time.AfterFunc(stallPatience, func() {
		defer close(shown)
		show(why)
		r.env.Log.Warn("retrying", "error", why)
	})
	err := call()
	if !timer.Stop() {
		<-shown
		if show(""); err == nil {
			r.env.Log.Info("the cluster answers again")
		}
	}
	return err
}

func (m *meter) end(err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.state, m.lastError, m.stall = Stopped, "", ""; err != nil {
		m.state, m.lastError = Failed, err.Error()
	}
}

// skipped notes a record that on-error goes past.
func (r *Runner) skipped(e *client.RecordError) {
	m := &r.meter
	count := m.skipped.Add(1)
	m.mu.Lock()
	defer m.mu.Unlock()
	if now := time.Now(); count <= 10 || now.After(m.quietUntil) {
		m.quietUntil = now.Add(time.Second)
		r.env.Log.Warn("skipped a record", "error", refusal(e), "skipped", count)
	}
}

func refusal(e *client.RecordError) error {
	if e.Partition == client.NoPartition {
		return fmt.Errorf("%s refused the record at offset %d of this run's input: %s", e.Module, e.Offset, e.Reason)
	}
	return fmt.Errorf("%s refused the record at offset %d of partition %d: %s", e.Module, e.Offset, e.Partition, e.Reason)
}

func (r *Runner) moduleLog(module, line string) { r.env.Log.Info(line, "smartmodule", module) }
