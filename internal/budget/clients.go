package budget

import (
	"context"
	"time"

	"golang.org/x/sync/semaphore"
)

// Clients is the memory of all the clients that run inside a node.
type Clients struct {
	// Reading is for what consumers have fetched, and Writing for producers' batches.
	Reading *Budget
	Writing Buffer
}

// NewClients gives so many bytes to reading, and half as many to writing.
func NewClients(bytes int64, stallTime time.Duration) *Clients {
	return &Clients{Reading: New(bytes, stallTime, 0), Writing: NewBuffer(bytes / 2)}
}

type clientsKey struct{}

// WithClients returns a context in which client.Connect makes a client that uses c.
func WithClients(ctx context.Context, c *Clients) context.Context {
	return context.WithValue(ctx, clientsKey{}, c)
}

// ClientsOf returns what WithClients was given, or nil.
func ClientsOf(ctx context.Context) *Clients {
	c, _ := ctx.Value(clientsKey{}).(*Clients)
	return c
}

// A Buffer bounds bytes that drain by themselves, so that no holder has to be dropped.
// Buffers that are concatenated each count the same bytes. A claim that is larger than
// a buffer takes all of it.
type Buffer []space

type space struct {
	*semaphore.Weighted
	size int64
}

func (s space) claim(bytes int) int64 { return min(int64(bytes), s.size) }

// NewBuffer returns a buffer of so many bytes.
func NewBuffer(bytes int64) Buffer { return Buffer{{semaphore.NewWeighted(bytes), bytes}} }

// TryAcquire is Acquire without the waiting.
func (b Buffer) TryAcquire(bytes int) bool {
	for i, s := range b {
		if !s.TryAcquire(s.claim(bytes)) {
			b[:i].Release(bytes)
			return false
		}
	}
	return true
}

// Acquire waits its turn for bytes.
func (b Buffer) Acquire(ctx context.Context, bytes int) error {
	for i, s := range b {
		if err := s.Acquire(ctx, s.claim(bytes)); err != nil {
			b[:i].Release(bytes)
			return err
		}
	}
	return nil
}

// Release undoes one Acquire.
func (b Buffer) Release(bytes int) {
	for _, s := range b {
		s.Release(s.claim(bytes))
	}
}
