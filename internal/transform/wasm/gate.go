//go:build cgo

package wasm

import (
	"context"
	"slices"
	"sync"
)

// gate caps the guest calls in flight. A call cannot be stopped before its deadline,
// so one looping module with many streams would hold every slot for seconds. Past
// the ordinary slots there are therefore as many again, for modules that have no
// call in flight: a module can take only one of those.
type gate struct {
	slots int

	mu       sync.Mutex
	running  int
	byModule map[*module]int
	waiting  []*waiter // oldest first; none of them may start
}

type waiter struct {
	module   *module
	admitted chan struct{}
}

func newGate(slots int) *gate { return &gate{slots: slots, byModule: map[*module]int{}} }

// enter waits until m may start a call. Unless it fails, leave must follow.
func (g *gate) enter(ctx context.Context, m *module) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	w := g.startOrQueue(m)
	if w == nil {
		return nil
	}
	select {
	case <-w.admitted:
		return nil
	case <-ctx.Done():
		if !g.withdraw(w) {
			g.leave(m)
		}
		return ctx.Err()
	}
}

func (g *gate) leave(m *module) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.running--
	if g.byModule[m]--; g.byModule[m] == 0 {
		delete(g.byModule, m)
	}
	g.waiting = slices.DeleteFunc(g.waiting, func(w *waiter) bool {
		started := g.startLocked(w.module)
		if started {
			close(w.admitted)
		}
		return started
	})
}

func (g *gate) startOrQueue(m *module) *waiter {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.startLocked(m) {
		return nil
	}
	w := &waiter{m, make(chan struct{})}
	g.waiting = append(g.waiting, w)
	return w
}

func (g *gate) startLocked(m *module) bool {
	if g.running >= 2*g.slots || g.running >= g.slots && g.byModule[m] > 0 {
		return false
	}
	g.running++
	g.byModule[m]++
	return true
}

// withdraw reports whether w was still waiting.
func (g *gate) withdraw(w *waiter) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	i := slices.Index(g.waiting, w)
	if i >= 0 {
		g.waiting = slices.Delete(g.waiting, i, i+1)
	}
	return i >= 0
}
