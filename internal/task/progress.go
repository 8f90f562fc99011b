package task

import (
	"cmp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/leatstream/leat/client"
)

// Progress is where a task says how it is doing. The zero value is ready to use.
type Progress struct {
	// In counts the records that it has taken, and the next three what became of them.
	In, Out, Skipped, DeadLettered atomic.Int64
	// Lag is how many records it has yet to read.
	Lag atomic.Int64

	mu     sync.Mutex
	status client.TaskStatus // without the counts
	place  string
}

// KeepPlace has the controller store up to 8 KiB for the task's later assignments. It does not wait,
// so after a crash they may get an earlier place. Each change is a write to the raft log.
func (p *Progress) KeepPlace(place string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.place = place
}

// Place returns what KeepPlace was last given, here or on another node.
func (p *Progress) Place() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.place
}

// Running says that an attempt has got under way, or is past its trouble.
func (p *Progress) Running() {
	p.update(func(s *client.TaskStatus) { s.State = client.TaskRunning })
}

// Retrying records a passing failure. Keep does so for those that end an attempt.
func (p *Progress) Retrying(err error) { p.fail(client.TaskRetrying, err) }

// Note records a failure that the task has gone past, and leaves its state as it is.
func (p *Progress) Note(err error) {
	text := err.Error()
	p.update(func(s *client.TaskStatus) { s.Error, s.ErrorTime = text, time.Now() })
}

// Status returns how the task is doing now.
func (p *Progress) Status() client.TaskStatus {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.status
	s.State = cmp.Or(s.State, client.TaskStarting)
	s.In, s.Out, s.Skipped, s.DeadLettered, s.Lag = p.In.Load(), p.Out.Load(), p.Skipped.Load(), p.DeadLettered.Load(), p.Lag.Load()
	return s
}

func (p *Progress) fail(state client.TaskState, err error) {
	text := err.Error()
	p.update(func(s *client.TaskStatus) { s.State, s.Error, s.ErrorTime = state, text, time.Now() })
}

func (p *Progress) update(change func(*client.TaskStatus)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change(&p.status)
}

func (p *Progress) settled() int64 { return p.Out.Load() + p.Skipped.Load() + p.DeadLettered.Load() }
