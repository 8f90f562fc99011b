package faults

import (
	"slices"
	"sync"
	"time"

	"github.com/leatstream/leat/client"
)

const (
	// maxFraming is more than a batch adds to a value.
	maxFraming = 100
	// leastKept is what a partition that is too large is cut down to.
	leastKept = retentionBytes - retentionBytes/16
)

// A ledger has when each record of a retained topic was sent, and its size.
type ledger struct {
	mu      sync.Mutex
	entries []*ledgerEntry
}

type ledgerEntry struct {
	sent   time.Time
	bytes  int
	offset int64 // -1 until it is acknowledged
}

func (e *ledgerEntry) below(offset int64) bool { return e.offset >= 0 && e.offset < offset }

// enter is called before a record is sent, and its result once that has an offset.
func (l *ledger) enter(valueBytes int) (acknowledged func(offset int64)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	entry := &ledgerEntry{sent: time.Now(), bytes: valueBytes + maxFraming, offset: -1}
	l.entries = append(l.entries, entry)
	return func(offset int64) {
		l.mu.Lock()
		defer l.mu.Unlock()
		entry.offset = offset
	}
}

// allows reports whether the records below start are old enough to go, or enough are left.
func (l *ledger) allows(start int64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	youngest, left := retentionTime, 0
	for _, entry := range l.entries {
		if entry.below(start) {
			youngest = min(youngest, time.Since(entry.sent))
		} else {
			left += entry.bytes
		}
	}
	return youngest >= retentionTime || left >= leastKept
}

// forget drops the entries below start that are too old to bear on a later one.
func (l *ledger) forget(start int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries = slices.DeleteFunc(l.entries, func(entry *ledgerEntry) bool {
		return entry.below(start) && time.Since(entry.sent) >= retentionTime
	})
}

// weighRemoval lets the checker accept a log's start, if the topic's limits allow it.
func (r *trial) weighRemoval(start int64) {
	if r.hasRetention() && r.ledger.allows(start) {
		r.logs[0].AllowRemoval(start)
		r.ledger.forget(start)
	}
}

// endRetention lifts the limits once they have acted, so that the start stands still
// and records are left to compare.
func (r *trial) endRetention() {
	r.t.Helper()
	r.Until("records have been removed", func() bool { return r.offsets(0).StartOffset > 0 })
	r.Must(r.admin.AlterTopic(r.Ctx, r.topic, client.RetentionTime(0), client.MaxPartitionSize(0)))
}
