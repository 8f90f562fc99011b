package storage

import (
	"cmp"
	"errors"
	"math"

	"github.com/leatstream/leat/internal/batch"
)

// errOutdated ends a pass whose log has been cut or repaired under it.
var errOutdated = errors.New("the log has changed")

// A Pass compacts a log once. It first notes the keys of the records that are new
// since the last pass, as many as fit. It then goes through the log from its start,
// and rewrites the segments that have records which those replace, or tombstones
// that have expired. The log is in use all the while.
//
// Its steps are begin, noteKeys, then survey and rewrite in turns, and finish. A log
// has one pass at a time, and a pass one caller.
type Pass struct {
	log   *Log
	rules CompactionRules
	edits int // the log's, at the beginning
	step  func(maxBytes int) error

	keys       *keyTable
	tombstones bool  // some are among the keys
	limit      int64 // the keys are those of the records below it
	full       bool  // the limit is where the table filled up
	expired    int64 // the tombstones below it go
	opaque     bool  // it has come across a batch that does not decode

	next    int64  // the offset to read
	draft   *draft // nil while it looks for a segment to rewrite
	dropped int64  // past the last tombstone that it has left out
	cramped bool   // the disk has no room to merge segments
	skipped error  // why a segment had to be left as it is
}

// Compact returns a pass, which has yet to do anything.
func (l *Log) Compact(rules CompactionRules) *Pass {
	p := &Pass{log: l, rules: rules}
	p.step = p.begin
	return p
}

// Step goes through about maxBytes more of the log, and reports whether the pass
// has more to do. One that ends early leaves the log whole, and due for another.
func (p *Pass) Step(maxBytes int) (more bool, err error) {
	if p.step == nil {
		return false, nil
	}
	if err = p.step(maxBytes); errors.Is(err, ErrDiskFull) && p.draft != nil {
		err = p.goOnWithoutRoom(err)
	}
	if err != nil {
		p.Abandon()
		p.log.notify()
	}
	if errors.Is(err, errOutdated) {
		err = nil
	}
	return p.step != nil, err
}

// Abandon ends the pass, if it has not ended.
func (p *Pass) Abandon() {
	p.discardDraft()
	p.step, p.keys = nil, nil
}

func (p *Pass) begin(int) error {
	l := p.log
	l.writeMu.Lock()
	defer l.notify()
	defer l.writeMu.Unlock()
	l.flushMu.Lock()
	defer l.flushMu.Unlock()
	// The producers must be saved while their batches are still there.
	if err := cmp.Or(l.Damage(), l.flushLocked(noCacheLag)); err != nil {
		return err
	}
	state, ends := l.compactionState(), l.Offsets()
	p.next, p.limit = max(state.Clean, ends.Start), min(p.rules.Below, ends.Appended)
	if p.limit < p.next {
		return errOutdated
	}
	p.edits, p.expired = l.edits, state.cohorts.expiredBelow(l.store.opts.Now(), p.rules)
	l.sealBelow(p.limit)
	p.step = p.noteKeys
	return nil
}

// read shows each about maxBytes of the batches from next up to below. It passes
// over those that have been trimmed meanwhile.
func (p *Pass) read(below int64, maxBytes int, each func(batch.Batch) (more bool)) error {
	l := p.log
	ends, err := l.lockForRead()
	if err != nil {
		return err
	}
	defer l.filesMu.RUnlock()
	if l.edits != p.edits {
		return errOutdated
	}
	p.next = max(p.next, ends.Start)
	return l.visit(p.next, min(below, ends.Appended), func(b batch.Batch) bool {
		p.next, maxBytes = b.NextOffset(), maxBytes-max(len(b), b.Count()*batch.HeaderSize)
		return each(b) && maxBytes > 0
	})
}

func (p *Pass) noteKeys(maxBytes int) error {
	if p.keys == nil {
		p.keys = newKeyTable(p.next, int(min(int64(cmp.Or(p.rules.MaxKeys, defaultMaxKeys)), p.limit-p.next)))
	}
	err := p.read(math.MaxInt64, maxBytes, func(b batch.Batch) bool {
		reader, err := b.WholeReader()
		for record := (batch.Record{}); err == nil && !p.full && reader.Next(&record); {
			if record.Key == nil || record.Offset < p.keys.base || record.Offset >= p.limit {
				continue
			}
			if p.full = !p.keys.put(record.Key, record.Offset); p.full {
				p.limit = record.Offset
			} else if record.Value == nil {
				p.tombstones = true
			}
		}
		return p.next < p.limit // which may lie inside a batch
	})
	if p.next >= p.limit {
		p.next, p.step = 0, p.survey
	}
	return err
}

// keeps reports whether a record stays. A tombstone expires only below where the
// log was clean before this pass, so nothing that it deletes is left.
func (p *Pass) keeps(record *batch.Record) bool {
	switch {
	case record.Key == nil || record.Offset >= p.limit:
		return true
	case p.keys.replaces(record.Key, record.Offset):
		return false
	case record.Value == nil && record.Offset < p.expired && !p.opaque:
		p.dropped = max(p.dropped, record.Offset+1)
		return false
	}
	return true
}

// sift returns what stays of a batch, or nil for a gap.
func (p *Pass) sift(b batch.Batch) (kept batch.Batch, changed bool) {
	if b.IsGap() {
		return nil, false
	}
	if b.BaseOffset() >= p.limit {
		return b, false
	}
	kept, err := b.Filter(p.keeps)
	if err != nil {
		p.log.store.warner.warn("compaction keeps a batch that does not decode, and the tombstones after it", &CorruptError{
			Path: p.log.dir, Lost: Span{b.BaseOffset(), b.NextOffset()}, Cause: err,
		})
		p.opaque = true
		return b, false
	}
	// Another replica learns of a producer's latest batches from their headers.
	if kept.Count() == 0 && !p.log.remembers(b) {
		return nil, true
	}
	return kept, kept.Count() != b.Count()
}

func (p *Pass) finish(int) error {
	l := p.log
	l.flushMu.Lock()
	defer l.flushMu.Unlock()
	if l.edits != p.edits {
		return errOutdated
	}
	if p.skipped != nil {
		return p.skipped
	}
	state, now := l.compactionState(), l.store.opts.Now()
	state.Clean, state.Reach = max(state.Clean, p.limit), max(state.Reach, p.limit)
	state.passedAt, state.cohorts = now.UnixMilli(), state.cohorts.above(p.expired)
	if p.tombstones {
		state.cohorts = state.cohorts.with(state.Clean, now, p.rules.TombstoneAge)
	}
	l.mu.Lock()
	l.backlog = p.full
	l.mu.Unlock()
	p.Abandon()
	return l.recordCompaction(state)
}
