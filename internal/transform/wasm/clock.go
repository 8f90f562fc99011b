//go:build cgo

package wasm

import (
	"sync"
	"sync/atomic"
	"time"
)

const tick = 10 * time.Millisecond

// clock advances the engine's epoch, against which guests' deadlines are set. It
// ticks only while a guest is running.
type clock struct {
	advance func()

	mu      sync.Mutex
	timer   *time.Timer
	running map[*atomic.Uint32]struct{} // the yield flags of the calls in flight
}

func newClock(advance func()) *clock {
	return &clock{advance: advance, running: map[*atomic.Uint32]struct{}{}}
}

// start keeps the clock going until stop, and has the next tick set yield. A run
// of inputs then ends within a tick of its start, plus one input's time, so its
// deadline in effect applies to each input alone.
func (c *clock) start(yield *atomic.Uint32) {
	c.mu.Lock()
	defer c.mu.Unlock()
	yield.Store(0)
	if c.timer == nil {
		c.timer = time.AfterFunc(tick, c.tick)
	} else if len(c.running) == 0 {
		c.timer.Reset(tick)
	}
	c.running[yield] = struct{}{}
}

func (c *clock) stop(yield *atomic.Uint32) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if delete(c.running, yield); len(c.running) == 0 {
		c.timer.Stop()
	}
}

func (c *clock) tick() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.running) == 0 {
		return
	}
	for yield := range c.running {
		yield.Store(1)
	}
	c.advance()
	c.timer.Reset(tick)
}

// ticksFor returns a deadline that leaves each input of a run at least d. The first
// tick may come at once, and the last input may start just before it.
func ticksFor(d time.Duration) uint64 { return uint64(d/tick) + 2 }
