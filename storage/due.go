package storage

import (
	"time"
)

const (
	maxRest = 15 * time.Second
	// A log with little that is new rests once more for each so many bytes that a
	// pass would read again, but for no longer than a day.
	bytesPerRest = 1 << 20
	maxLongRest  = 24 * time.Hour
)

// CompactionRules are what a pass may do.
type CompactionRules struct {
	// Below is the committed offset. Records from it on neither go nor replace any.
	Below int64
	// TombstoneAge is how long a tombstone outlasts the values that it deletes.
	TombstoneAge time.Duration
	// SeenBelow keeps the tombstones from it on, whatever their age.
	SeenBelow int64
	// MaxKeys is how many keys one pass takes in, at 25 bytes each. It defaults to 1,600,000.
	MaxKeys int
}

// Rest is the least time between two passes over a log that keeps up.
func (r CompactionRules) Rest() time.Duration { return min(maxRest, r.TombstoneAge) }

// NextPass returns when the log should next be compacted, unless nothing is to be
// gained before it grows. It may be that the answer is then a later time.
func (l *Log) NextPass(rules CompactionRules) (at time.Time, wanted bool) {
	ends, err := l.lockForRead()
	if err != nil {
		return time.Time{}, false
	}
	defer l.filesMu.RUnlock()
	l.mu.Lock()
	state, backlog := l.compaction, l.backlog
	l.mu.Unlock()
	now, last := l.store.opts.Now(), time.UnixMilli(state.passedAt)
	if last.After(now) {
		last = time.Time{} // The clock has been set back.
	}
	if rules.Below < state.Clean {
		return time.Time{}, false
	}
	if clean := max(state.Clean, ends.Start); clean < min(rules.Below, ends.Appended) {
		if backlog {
			return now, true
		}
		at, wanted = last.Add(l.restFor(clean, rules)), true
	}
	if len(state.cohorts) > 0 {
		expiry := state.cohorts[0].expiry(rules)
		if !expiry.After(now) && state.cohorts.expiredBelow(now, rules) == 0 {
			expiry = now.Add(rules.Rest()) // They wait to be seen.
		}
		if !wanted || expiry.Before(at) {
			at, wanted = expiry, true
		}
	}
	return at, wanted
}

// restFor keeps the work in proportion to what is new, or else to the time that passes.
func (l *Log) restFor(clean int64, rules CompactionRules) time.Duration {
	var old int64
	if v, err := l.view(clean); err == nil { // A pass reports the error.
		entry, _ := v.index.aroundOffset(clean)
		old = entry.at
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, seg := range l.segments[:findSegment(l.segments, clean)] {
		old += seg.size
	}
	if l.bytes-old >= old {
		return rules.Rest()
	}
	return min(rules.Rest()*time.Duration(1+old/bytesPerRest), maxLongRest)
}
