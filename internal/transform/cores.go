package transform

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// Writes are flowing for this long after each one.
	writesLinger = 100 * time.Millisecond
	// A seat is offered to others at the first chance after quantum.
	quantum = 5 * time.Millisecond
	// A seat that has had no such chance for this long is overdue.
	overdueAfter = 100 * time.Millisecond
)

// Cores shares a node's processors among its chains, and keeps a quarter of them,
// rounded up, from chains while writes are flowing. The chain that has had the least
// time goes first, so a quiet stream does not queue behind busy ones.
//
// A step cannot be interrupted, and may loop until its time limit. So a seat that is
// overdue counts only against its own module. Steps wait here off the clock.
type Cores struct {
	count       int
	born        time.Time
	writesUntil atomic.Int64 // a time.Duration since born

	mu      sync.Mutex
	seated  []*seat
	waiting []*seat
	level   time.Duration // the most that any chain had used when it was seated
	review  *time.Timer   // set while any wait
}

// NewCores shares out count processors.
func NewCores(count int) *Cores { return &Cores{count: count, born: time.Now()} }

// NoteWrite says that records are being produced or replicated.
func (c *Cores) NoteWrite() { c.writesUntil.Store(int64(time.Since(c.born) + writesLinger)) }

// A seat is one goroutine's claim to a core. Without cores, it never waits.
type seat struct {
	cores *Cores
	used  *time.Duration // by all the seats of its Lanes, under cores.mu

	held    bool
	module  Module
	since   time.Time
	granted chan struct{}
}

// take returns when module may run. It keeps a seat that is still within its quantum.
func (s *seat) take(ctx context.Context, module Module) error {
	if s.cores == nil || s.cores.keepOrQueue(s, module) {
		return nil
	}
	s.held = true
	select {
	case <-s.granted:
		return nil
	case <-ctx.Done():
		s.leave()
		return ctx.Err()
	}
}

func (s *seat) leave() {
	if !s.held {
		return
	}
	s.held = false
	s.cores.mu.Lock()
	defer s.cores.mu.Unlock()
	s.cores.removeLocked(s)
	s.cores.admitLocked()
}

func (c *Cores) keepOrQueue(s *seat, module Module) (kept bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s.held && time.Since(s.since) < quantum && (module == s.module || c.overdueLocked(module) <= c.limit()) {
		s.module = module
		return true
	}
	c.removeLocked(s)
	// Time that a chain left unused is not saved up.
	s.module, s.granted, *s.used = module, make(chan struct{}), max(*s.used, c.level-quantum)
	c.waiting = append(c.waiting, s)
	c.admitLocked()
	return false
}

func (c *Cores) removeLocked(s *seat) {
	if i := slices.Index(c.seated, s); i >= 0 {
		c.seated = slices.Delete(c.seated, i, i+1)
		*s.used += min(time.Since(s.since), overdueAfter)
	} else if i := slices.Index(c.waiting, s); i >= 0 {
		c.waiting = slices.Delete(c.waiting, i, i+1)
	}
}

func (c *Cores) limit() int {
	if time.Since(c.born) < time.Duration(c.writesUntil.Load()) {
		return max(c.count*3/4, 1)
	}
	return c.count
}

// overdueLocked counts the overdue seats of a module, or of all if that is nil.
func (c *Cores) overdueLocked(module Module) (count int) {
	for _, s := range c.seated {
		if (module == nil || s.module == module) && time.Since(s.since) >= overdueAfter {
			count++
		}
	}
	return count
}

func (c *Cores) admitLocked() {
	for limit := c.limit(); len(c.seated)-c.overdueLocked(nil) < limit; {
		var next *seat
		for _, s := range c.waiting {
			if (next == nil || *s.used < *next.used) && c.overdueLocked(s.module) <= limit {
				next = s
			}
		}
		if next == nil {
			break
		}
		c.removeLocked(next)
		c.seated, c.level, next.since = append(c.seated, next), max(c.level, *next.used), time.Now()
		close(next.granted)
	}
	// Time alone makes room too, as seats fall overdue and writes stop.
	if len(c.waiting) > 0 && c.review == nil {
		c.review = time.AfterFunc(overdueAfter/4, func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.review = nil
			c.admitLocked()
		})
	}
}
