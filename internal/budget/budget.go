// Package budget shares out memory among streams.
package budget

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/leatstream/leat/internal/wire"
)

const (
	// FreeBytes is the largest lease that is not counted, so small messages never wait.
	FreeBytes = 32 << 10
	// Leases above largeBytes have one half of a budget and the others have the other, so
	// that large ones never hold up ordinary batches.
	largeBytes = 2 << 20
)

// A Budget shares out bytes of memory, first come first served. While it is short, it
// drops the holders that have stalled.
type Budget struct {
	share      int64 // of each half
	stallTime  time.Duration
	maxWaiting int

	mu           sync.Mutex
	small, large half
	holders      map[*Holder]int // how many leases each has
	review       *time.Timer
}

type half struct {
	used    int64
	waiting []*Lease
}

// A Lease is some bytes of a budget. A nil one has none.
type Lease struct {
	budget  *Budget
	half    *half
	bytes   int64
	holder  *Holder
	held    bool
	granted chan struct{}
}

// New returns a budget of so many bytes. Unless maxWaiting is zero, Take refuses when so
// many are waiting for leases of its kind.
func New(bytes int64, stallTime time.Duration, maxWaiting int) *Budget {
	return &Budget{share: bytes / 2, stallTime: stallTime, maxWaiting: maxWaiting, holders: map[*Holder]int{}}
}

func (b *Budget) newLease(bytes int, holder *Holder) *Lease {
	l := &Lease{budget: b, half: &b.small, bytes: int64(bytes), holder: holder}
	if bytes > largeBytes {
		l.half = &b.large
	}
	return l
}

// Take waits for bytes. A lease that could never fit is granted alone. Whoever waits
// must have no lease of this budget that only it can release. The holder may be nil.
func (b *Budget) Take(ctx context.Context, bytes int, holder *Holder) (*Lease, error) {
	if l, ok := b.Try(bytes, holder); ok {
		return l, nil
	}
	l := b.newLease(bytes, holder)
	if !b.enqueue(l) {
		return nil, wire.Busy.Errorf("%d requests are already waiting for this node's memory (--memory-budget): try again", b.maxWaiting)
	}
	select {
	case <-l.granted:
		return l, nil
	case <-ctx.Done():
		l.Release()
		return nil, context.Cause(ctx)
	}
}

// Try is Take without the waiting.
func (b *Budget) Try(bytes int, holder *Holder) (_ *Lease, ok bool) {
	if bytes <= FreeBytes {
		return nil, true
	}
	l := b.newLease(bytes, holder)
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(l.half.waiting) > 0 || !l.fitsLocked() {
		return nil, false
	}
	l.grantLocked()
	return l, true
}

// Charge counts memory that is already in use, even beyond the budget.
func (b *Budget) Charge(bytes int, holder *Holder) *Lease {
	if bytes <= FreeBytes {
		return nil
	}
	l := b.newLease(bytes, holder)
	b.mu.Lock()
	defer b.mu.Unlock()
	l.grantLocked()
	b.reviewLaterLocked()
	return l
}

// Short reports whether anyone is waiting.
func (b *Budget) Short() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.waitingLocked() > 0
}

// Release gives the bytes back, unless that has been done.
func (l *Lease) Release() {
	if l == nil {
		return
	}
	b, h := l.budget, l.half
	b.mu.Lock()
	defer b.mu.Unlock()
	if l.held {
		l.held, h.used = false, h.used-l.bytes
		if b.holders[l.holder]--; b.holders[l.holder] <= 0 {
			delete(b.holders, l.holder)
		}
	} else if i := slices.Index(h.waiting, l); i >= 0 {
		h.waiting = slices.Delete(h.waiting, i, i+1)
	}
	h.serveLocked()
}

func (b *Budget) enqueue(l *Lease) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.maxWaiting > 0 && len(l.half.waiting) >= b.maxWaiting {
		return false
	}
	l.granted = make(chan struct{})
	l.half.waiting = append(l.half.waiting, l)
	l.half.serveLocked()
	b.reviewLaterLocked()
	return true
}

func (h *half) serveLocked() {
	for len(h.waiting) > 0 && h.waiting[0].fitsLocked() {
		l := h.waiting[0]
		h.waiting[0], h.waiting = nil, h.waiting[1:]
		l.grantLocked()
		close(l.granted)
	}
}

func (l *Lease) fitsLocked() bool { return l.half.used == 0 || l.half.used+l.bytes <= l.budget.share }

func (l *Lease) grantLocked() {
	l.held, l.half.used = true, l.half.used+l.bytes
	if l.holder == nil {
		return
	}
	if l.budget.holders[l.holder]++; l.budget.holders[l.holder] == 1 {
		l.holder.Moved()
	}
}

// Covers reports whether the lease has so many bytes.
func (l *Lease) Covers(bytes int) bool { return l != nil && l.bytes >= int64(bytes) }
