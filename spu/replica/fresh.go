package replica

import (
	"sync"

	"google.golang.org/grpc/mem"
)

const (
	// freshBytes is how much a node holds of the large batches that it has just appended.
	freshBytes = 32 << 20
	// minFreshBytes is where holding a batch pays. Smaller ones are read back many at a time.
	minFreshBytes = 32 << 10
)

// fresh holds the batches that have just been appended, so that they need not be read
// back and verified again for followers that keep up. Each tick empties it.
type fresh struct {
	mu      sync.Mutex
	batches map[place]*freshBatch
	bytes   int
}

// A place names a batch for good, since a leader never cuts its log.
type place struct {
	lead   *leadership
	offset int64
}

type freshBatch struct {
	buffer mem.Buffer
	takers int
}

// add takes over a batch that so many followers are about to be sent.
func (f *fresh) add(at place, buffer mem.Buffer, takers int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if takers == 0 || f.bytes+buffer.Len() > freshBytes {
		buffer.Free()
		return
	}
	if f.batches == nil {
		f.batches = map[place]*freshBatch{}
	}
	f.batches[at], f.bytes = &freshBatch{buffer, takers}, f.bytes+buffer.Len()
}

// take returns a batch for the caller to free, or nil.
func (f *fresh) take(at place) mem.Buffer {
	f.mu.Lock()
	defer f.mu.Unlock()
	b := f.batches[at]
	if b == nil {
		return nil
	}
	if b.takers--; b.takers > 0 {
		b.buffer.Ref()
	} else {
		delete(f.batches, at)
		f.bytes -= b.buffer.Len()
	}
	return b.buffer
}

func (f *fresh) empty() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, b := range f.batches {
		b.buffer.Free()
	}
	f.batches, f.bytes = nil, 0
}

// takers counts the followers that are about to be sent a new batch.
func (l *leadership) takers() (count int) {
	for _, f := range l.followers {
		if f.streaming && l.counts(f) {
			count++
		}
	}
	return count
}
