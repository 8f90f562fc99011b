package sim

import (
	"container/heap"
	"math/rand/v2"
	"time"
)

// A clock runs events in order of simulated time, and is the source of all chance.
type clock struct {
	*rand.Rand
	now     time.Duration
	events  eventQueue
	issued  int
	stalled []func()
	spells  []time.Duration
}

func (c *clock) time() time.Time { return time.Unix(1_800_000_000, 0).Add(c.now) }

func (c *clock) after(delay time.Duration, run func()) {
	c.issued++
	heap.Push(&c.events, &event{c.now + delay, c.issued, run})
}

// every runs an event again and again, for as long as it returns true.
func (c *clock) every(interval time.Duration, run func() bool) {
	var again func()
	again = func() {
		if run() {
			c.after(interval, again)
		}
	}
	c.after(c.upTo(interval), again)
}

// stall keeps an event that cannot happen yet until the next unstall.
func (c *clock) stall(retry func()) { c.stalled = append(c.stalled, retry) }

// unstall tries the stalled events again, in any order.
func (c *clock) unstall() {
	for _, retry := range c.stalled {
		c.after(c.upTo(2*time.Millisecond), retry)
	}
	c.stalled = nil
}

func (c *clock) step() {
	next := heap.Pop(&c.events).(*event)
	c.now = next.at
	next.run()
}

func (c *clock) chance(p float64) bool { return c.Float64() < p }

func (c *clock) upTo(limit time.Duration) time.Duration {
	return time.Duration(c.Int64N(int64(limit) + 1))
}

// spell is how long a fault lasts.
func (c *clock) spell() time.Duration {
	return c.upTo(pick(c.Rand, c.spells...))
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

type event struct {
	at     time.Duration
	number int
	run    func()
}

type eventQueue []*event

func (q eventQueue) Len() int      { return len(q) }
func (q eventQueue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *eventQueue) Push(e any)   { *q = append(*q, e.(*event)) }

func (q eventQueue) Less(i, j int) bool {
	return q[i].at < q[j].at || q[i].at == q[j].at && q[i].number < q[j].number
}

func (q *eventQueue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
