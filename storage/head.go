package storage

import (
	"errors"
	"io/fs"
	"math"

	"github.com/leatstream/leat/internal/batch"
)

// A beginning is where a log starts.
type beginning struct {
	start int64
	// head is the place of the batch that holds start, or an earlier one in its
	// segment if damage hid that. The bytes before it are gone.
	head position
}

// beginLocked makes b the beginning of the log, whose first segment holds its start.
func (l *Log) beginLocked(b beginning) {
	l.beginning, l.planned = b, b
	l.checkHeadLocked()
}

// checkHeadLocked forgets a head whose segment has been replaced.
func (l *Log) checkHeadLocked() {
	if base := l.segments[0].base; l.head.segment != base {
		l.head = startOfSegment(base)
	}
}

// headLiesInside reports whether the catalog has a head that would be a wrong place
// in a new segment with that base, so that none may be made. The caller holds flushMu.
func (l *Log) headLiesInside(base int64) bool {
	return l.planned.head.segment == base && l.planned.head.bytes > 0
}

// headFor returns the head that goes with a later start.
func (l *Log) headFor(start int64) (position, error) {
	l.filesMu.RLock()
	defer l.filesMu.RUnlock()
	at, found, err := l.locate(start)
	l.mu.Lock()
	defer l.mu.Unlock()
	base := l.segments[findSegment(l.segments, start)].base
	switch {
	case found && at.segment == base:
		return at, err
	case l.head.segment == base:
		return l.head, err
	}
	return startOfSegment(base), err
}

// headEntry returns the first place in the segment that can be read.
func (v *segmentView) headEntry() indexEntry {
	if v.head.segment != v.segment.base {
		return indexEntry{offset: v.segment.base, newest: math.MinInt64}
	}
	return indexEntry{offset: v.head.offset, at: v.head.bytes, newest: math.MinInt64}
}

// freeHead gives the disk back the bytes before the head. The caller keeps the
// segments from changing.
func (l *Log) freeHead() {
	l.mu.Lock()
	first, bytes := l.segments[0], l.head.bytes
	l.mu.Unlock()
	if bytes == 0 {
		return
	}
	err := l.withFile(first, func(file File) error { return file.Discard(bytes) })
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		l.store.warner.warn("trimmed records take up room until all of their segment is trimmed", err)
	}
}

// StartKeeping returns the latest start that leaves at least so many bytes of the
// batches that end by below, or else the present one.
func (l *Log) StartKeeping(bytes, below int64) (int64, error) {
	ends, err := l.lockForRead()
	if err != nil {
		return 0, err
	}
	defer l.filesMu.RUnlock()
	if below = min(below, ends.Appended); below <= ends.Start {
		return ends.Start, nil
	}
	end, found, err := l.locate(below)
	if !found {
		return ends.Start, err
	}
	l.mu.Lock()
	i, at := findSegment(l.segments, end.segment), end.bytes-max(bytes, 1)
	for at < 0 && i > 0 {
		i--
		at += l.segments[i].size
	}
	base := l.segments[i].base
	l.mu.Unlock()
	start, err := l.batchAtByte(base, at)
	return max(start, ends.Start), err
}

// batchAtByte returns the offset of the batch that holds a byte of a segment, or
// of an earlier one if damage hides that.
func (l *Log) batchAtByte(base, at int64) (int64, error) {
	v, err := l.view(base)
	if err != nil {
		return 0, err
	}
	place, next := v.index.around(func(e indexEntry) bool { return e.at > at })
	if head := v.headEntry(); place.at < head.at {
		place = head
	}
	err = l.visit(place.offset, next.offset, func(b batch.Batch) bool {
		if place.at += int64(len(b)); place.at <= at {
			place.offset = b.NextOffset()
		}
		return place.at <= at
	})
	if errors.Is(err, ErrCorrupt) {
		err = nil
	}
	return place.offset, err
}
