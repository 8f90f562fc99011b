package storage

import (
	"errors"
	"math"

	"github.com/leatstream/leat/internal/batch"
)

// OffsetAt returns the offset of the first record whose time is unixMilli or
// later, or the appended end if there is none. It returns a [*CorruptError] if
// that record could be one that is lost.
func (l *Log) OffsetAt(unixMilli int64) (int64, error) {
	ends, err := l.lockForRead()
	if err != nil {
		return 0, err
	}
	defer l.filesMu.RUnlock()
	offset := ends.Start
	for found := false; !found && offset < ends.Appended; {
		if newest, end := l.newestInSegment(offset); newest < unixMilli {
			offset = end
		} else if offset, found, err = l.searchSegment(offset, unixMilli); err != nil {
			return 0, err
		}
	}
	if loss, found := l.findLoss(func(lost Span) bool { return lost.End == offset }); found {
		return 0, &loss
	}
	return offset, nil
}

// newestInSegment returns a time that no record in offset's segment is after,
// and that segment's end, without loading an index.
func (l *Log) newestInSegment(offset int64) (newest, end int64) {
	l.mu.Lock()
	i := findSegment(l.segments, offset)
	seg, end, epochs := l.segments[i], l.endOfSegmentLocked(i), l.epochs
	known := seg.newest
	if seg.index != nil {
		known = new(seg.index.tip.newest)
	}
	l.mu.Unlock()
	if known != nil {
		return *known, end
	}
	d, _, err := l.readCache(l.path(indexKind, seg.base), indexTag, end, epochs)
	tip := decodeIndexEntry(d)
	if err != nil || d.failed || tip.offset != end {
		return math.MaxInt64, end
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	seg.newest = &tip.newest
	return tip.newest, end
}

// searchSegment looks from an offset to the end of its segment for a record that
// is not before a time. It returns that record's offset, or else the end.
func (l *Log) searchSegment(from, unixMilli int64) (offset int64, found bool, err error) {
	v, err := l.view(from)
	if err != nil {
		return 0, false, err
	}
	offset = v.end
	before, _ := v.index.around(func(e indexEntry) bool { return e.newest >= unixMilli })
	var decodeErr error
	err = l.visit(max(from, before.offset), v.index.tip.offset, func(b batch.Batch) bool {
		if b.MaxTimestamp() < unixMilli {
			return true
		}
		reader := b.Reader()
		for record := (batch.Record{}); reader.Next(&record); {
			if record.Offset >= from && record.Timestamp >= unixMilli {
				offset, found = record.Offset, true
				return false
			}
		}
		if err := reader.Err(); err != nil {
			decodeErr = &CorruptError{Path: v.segment.file.path, Lost: Span{b.BaseOffset(), b.NextOffset()}, Cause: err}
		}
		return decodeErr == nil
	})
	return offset, found, errors.Join(err, decodeErr)
}

// locate returns the position of the batch that holds offset, unless damage on
// both sides of offset hides it.
func (l *Log) locate(offset int64) (at position, found bool, err error) {
	v, err := l.view(offset)
	if err != nil {
		return position{}, false, err
	}
	if offset == v.head.offset {
		return v.head, true, nil
	}
	if entry, _ := v.index.aroundOffset(offset); entry.offset == offset {
		return position{offset: offset, segment: v.segment.base, bytes: entry.at}, true, nil
	}
	for _, from := range [...]int64{offset, offset - 1} {
		data, end, err := l.read(from, v.end, 1, func(size int) []byte { return make([]byte, size) })
		if errors.Is(err, ErrCorrupt) {
			continue
		}
		if len(data) > 0 && end.offset > offset {
			end.offset, end.bytes = batch.Batch(data).BaseOffset(), end.bytes-int64(len(data))
		}
		return end, len(data) > 0, err
	}
	return position{}, false, nil
}
