package state

import (
	"errors"
	"sync"
)

// The errors that end a queue.
var (
	ErrOverflow = errors.New("the client is too far behind its links; read faster, or link to less")
	ErrClosed   = errors.New("the connection is closed")
)

// A Queue holds one client's links, and the WARP messages that it has yet to be sent. Adding to it
// never waits. It is safe for concurrent use, but only one goroutine may call Next.
type Queue struct {
	store *Store
	limit int
	// links is guarded by the store's lock, and is nil once the queue is closed.
	links       map[linkName]*link
	ready, done chan struct{}

	mu sync.Mutex
	// ring.next is the oldest message, and ring.prev the newest.
	ring       message
	bytes, lag int // the sums of the messages' sizes
	err        error

	// sync is the one that Next is in the middle of.
	sync *cursor
}

// NewQueue returns a queue that overflows if it is added to while it holds more than limit bytes,
// apart from snapshots, removals and a rebuild's changes. Close it when done.
func (s *Store) NewQueue(limit int) *Queue {
	q := &Queue{store: s, limit: limit, links: map[linkName]*link{}, ready: make(chan struct{}, 1), done: make(chan struct{})}
	q.ring.prev, q.ring.next = &q.ring, &q.ring
	return q
}

// Ready is sent a token when the queue stops being empty. Call Next until it has no more, then wait.
func (q *Queue) Ready() <-chan struct{} { return q.ready }

// Done is closed when the queue has overflowed or been closed. It takes nothing after that.
func (q *Queue) Done() <-chan struct{} { return q.done }

// Err is ErrOverflow or ErrClosed once the queue is done.
func (q *Queue) Err() error {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.err
}

// Bytes is how much the queue holds. Of a snapshot, that is what the store no longer has.
func (q *Queue) Bytes() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.bytes
}

// Send queues a whole envelope.
func (q *Queue) Send(envelope string) { q.add(&message{value: envelope}) }

func (q *Queue) add(m *message) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if m.kind == syncing { // no later change may pass the snapshot
		m.link.unsent = shrinkingMap[*message]{}
	}
	if q.err == nil {
		q.push(m)
	}
}

func (q *Queue) push(m *message) {
	if q.ring.next == &q.ring {
		select {
		case q.ready <- struct{}{}:
		default:
		}
	}
	m.prev, m.next = q.ring.prev, &q.ring
	m.prev.next, m.next.prev = m, m
	q.charge(m)
}

func (q *Queue) charge(m *message) {
	if q.lag > q.limit {
		q.fail(ErrOverflow)
		return
	}
	held, lag := m.size()
	q.bytes, q.lag = q.bytes+held, q.lag+lag
}

// adjust counts memory that is no message's.
func (q *Queue) adjust(bytes int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.err == nil {
		q.bytes += bytes
	}
}

func (q *Queue) refund(m *message) {
	held, lag := m.size()
	q.bytes, q.lag = q.bytes-held, q.lag-lag
}

func (q *Queue) take(m *message) {
	m.prev.next, m.next.prev = m.next, m.prev
	q.refund(m)
	if m.link != nil && m.link.unsent.get(m.key) == m {
		m.link.unsent.delete(m.key)
	}
}

func (q *Queue) fail(err error) {
	if q.err == nil {
		q.ring.prev, q.ring.next, q.bytes, q.err = &q.ring, &q.ring, 0, err
		close(q.done)
	}
}

// Next appends the oldest message to dst, and reports whether there was one.
func (q *Queue) Next(dst []byte) ([]byte, bool) {
	q.mu.Lock()
	if q.err != nil {
		q.sync = nil
	}
	m := q.ring.next
	if q.sync == nil && m != &q.ring {
		q.take(m)
	}
	q.mu.Unlock()

	switch {
	case q.sync != nil:
		return q.continueSync(dst), true
	case m == &q.ring:
		return dst, false
	}
	return q.print(dst, m), true
}
