package budget

import (
	"sync/atomic"
	"time"
)

// A Holder is a reader, whose leases last until it has taken what they stand for.
type Holder struct {
	// Drop has the reader's leases released soon. It may be called more than once.
	Drop  func()
	moved atomic.Int64
}

var epoch = time.Now()

// Moved says that the reader has not stalled.
func (h *Holder) Moved() { h.moved.Store(int64(time.Since(epoch))) }

// StillFor is how long ago it last moved.
func (h *Holder) StillFor() time.Duration { return time.Since(epoch) - time.Duration(h.moved.Load()) }

// StallTime is how long a holder may be still.
func (b *Budget) StallTime() time.Duration { return b.stallTime }

func (b *Budget) waitingLocked() int { return len(b.small.waiting) + len(b.large.waiting) }

func (b *Budget) reviewLaterLocked() {
	if b.review == nil && (b.waitingLocked() > 0 || b.small.used+b.large.used > 2*b.share) {
		b.review = time.AfterFunc(b.stallTime/8, func() {
			for _, holder := range b.stalled() {
				holder.Drop()
			}
		})
	}
}

// stalled returns none if the budget is no longer short.
func (b *Budget) stalled() (holders []*Holder) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.review = nil
	b.reviewLaterLocked()
	for holder := range b.holders {
		if b.review != nil && holder.StillFor() > b.stallTime {
			holders = append(holders, holder)
		}
	}
	return holders
}
