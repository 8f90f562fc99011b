package storage

import (
	"errors"
	"fmt"

	"github.com/leatstream/leat/internal/batch"
)

// Repair durably mends the damage that [Log.Damage] names, in place, with whole
// batches from another replica. It takes the one that holds the first lost
// offset and those after it, for as long as they are lost here, verify, and bear
// the epoch that this log has at their offsets. Damage then names a later offset
// or is nil. With no damage Repair does nothing.
//
// If it can take none it returns an [ErrWrongBatch]. Ask Damage again then: a
// closer look may have shown that the loss begins earlier.
//
// Source is how far the other replica is compacted. If its batches could bring a
// deleted key back, the error is an [ErrOvertaken].
func (l *Log) Repair(source Compaction, batches []byte) error {
	defer l.notify()
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	l.flushMu.Lock()
	defer l.flushMu.Unlock()
	known, damaged := l.firstLoss()
	if !damaged {
		return nil
	}
	if err := l.flushLocked(anyCacheLag); err != nil {
		return err
	}
	l.filesMu.Lock()
	defer l.filesMu.Unlock()

	l.edits++
	var err error
	if len(batches) >= batch.HeaderSize && batch.Batch(batches).BaseOffset() < max(source.Reach, l.Compaction().Reach) {
		err = l.graft(source, batches)
	} else {
		err = l.mend(batches)
	}
	loss, damaged := l.firstLoss()
	if errors.Is(err, ErrWrongBatch) && loss.Lost.Base > known.Lost.Base {
		err = nil
	}
	if l.unreplayed > l.start && (!damaged || loss.Lost.Base >= l.unreplayed) {
		// A log that looks whole must not take a retry for a new batch.
		if err := l.loadProducers(); err != nil {
			return l.fail(err)
		}
	}
	if err != nil || l.Damage() != nil {
		return err
	}
	l.store.opts.Logger.Info("a damaged log is repaired", "folder", l.dir)
	return l.updateMark()
}

// mend writes batches over losses until it runs out of either. The caller has
// the log to itself.
func (l *Log) mend(batches []byte) error {
	for {
		if err := l.confirmLoss(); err != nil {
			return err
		}
		loss, damaged := l.firstLoss()
		if !damaged {
			return nil
		}
		p, err := l.cutPatch(batches, loss.Lost)
		if err == nil {
			err = l.updateMark()
		}
		if err != nil {
			return markDiskFull(err)
		}
		if seg := l.segments[findSegment(l.segments, loss.Lost.Base)]; seg.base != p.at.segment {
			err = l.beginSegment(seg, p.at.segment)
		} else {
			batches, err = p.rest, l.apply(p)
		}
		if err != nil {
			return markDiskFull(err)
		}
	}
}

// confirmLoss reads the known losses again, and forgets them up to the first
// offset that still cannot be read.
func (l *Log) confirmLoss() error {
	for loss, damaged := l.firstLoss(); damaged; loss, damaged = l.firstLoss() {
		v, err := l.view(loss.Lost.Base)
		if err == nil {
			err = l.fillGaps(v, loss.Lost.Base)
		}
		if err != nil {
			return err
		}
		// Damage may begin before where a reader met it, and go on after.
		entry, _ := v.index.aroundOffset(loss.Lost.Base)
		whole := min(loss.Lost.End, v.end)
		err = l.visit(max(entry.offset, l.start), min(whole+1, v.end), func(batch.Batch) bool { return true })
		found, confirmed := errors.AsType[*CorruptError](err)
		if confirmed {
			whole = found.Lost.Base
		} else if err != nil {
			return err
		}
		l.mu.Lock()
		l.losses = l.losses.within(whole, l.appended.offset)
		if confirmed && len(l.losses) > 0 {
			l.losses[0].Path, l.losses[0].Cause = found.Path, found.Cause
		}
		l.mu.Unlock()
		if confirmed {
			break
		}
	}
	return nil
}

// A patch is batches that belong back to back in one segment.
type patch struct {
	data []byte
	at   position
	rest []byte // what came after them
}

// cutPatch returns the batches that may be written at the beginning of a loss.
// Their position is in a new segment if they do not belong in the loss's own.
func (l *Log) cutPatch(batches []byte, lost Span) (patch, error) {
	v, err := l.view(lost.Base)
	if err != nil {
		return patch{}, err
	}
	first, rest, err := batch.Cut(batches)
	for err == nil && first.NextOffset() <= lost.Base {
		batches = rest
		first, rest, err = batch.Cut(batches)
	}
	// Only the log's start can lie inside a batch.
	if err != nil || first.BaseOffset() > lost.Base || first.BaseOffset() < lost.Base && lost.Base > l.start {
		return patch{}, fmt.Errorf("%w: none of those given begins at offset %d", ErrWrongBatch, lost.Base)
	}
	at, err := l.placePatch(v, first)
	if err != nil {
		return patch{}, err
	}

	p, end := patch{at: at, rest: batches}, at
	for end.offset < min(lost.End, v.end) {
		var b batch.Batch
		if b, rest, err = batch.Cut(p.rest); err == nil {
			err = v.admit(b, end)
		}
		if err != nil || len(p.data) > 0 && l.overfills(v, end, b) {
			break
		}
		end.offset, end.bytes = b.NextOffset(), end.bytes+int64(len(b))
		p.data, p.rest = batches[:len(p.data)+len(b)], rest
	}
	if len(p.data) == 0 {
		return patch{}, fmt.Errorf("%w: at offset %d: %v", ErrWrongBatch, lost.Base, err)
	}
	return p, nil
}

// placePatch returns where the first lost batch goes.
func (l *Log) placePatch(v segmentView, b batch.Batch) (position, error) {
	base := b.BaseOffset()
	at, found := position{}, false
	if base >= v.segment.base {
		var err error
		if at, found, err = l.locate(base); err != nil {
			return position{}, err
		}
	}
	switch {
	case found && at.offset == base && !l.overfills(v, at, b):
		return at, nil
	case found && at.offset == base,
		// Its place was lost with trimmed batches, which no replica need have.
		!found && base <= l.start && (base > v.segment.base || v.size == 0):
		return startOfSegment(base), nil
	}
	return position{}, fmt.Errorf("%w: no batch of this log begins at offset %d", ErrWrongBatch, base)
}

// overfills reports whether b, at a position, would grow a segment beyond both
// its limit and what it is known to have held.
func (l *Log) overfills(v segmentView, at position, b batch.Batch) bool {
	known := at.segment == v.segment.base && at.bytes < max(v.size, v.index.tip.at)
	return !known && at.bytes > 0 && at.bytes+int64(len(b)) > l.segmentBytes.Load()
}

// admit checks that b agrees with all that the log knows of the batch at a position.
func (v *segmentView) admit(b batch.Batch, at position) error {
	if err := verify(b, at.offset, v.epochs); err != nil {
		return err
	}
	offset, end := b.NextOffset(), at.bytes+int64(len(b))
	fits := at.offset < offset && offset <= v.end && v.epochs.at(offset-1) == b.LeaderEpoch()
	if _, next := v.index.aroundOffset(at.offset); at.segment == v.segment.base && next.offset > at.offset {
		fits = fits && (offset < next.offset && end < next.at || offset == next.offset && end == next.at)
	}
	if !fits {
		return errors.New("the batch there has another size")
	}
	return nil
}
