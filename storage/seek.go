package storage

import (
	"errors"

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
	for found := false; !found; {
		if offset = l.skipOlderSegments(offset, unixMilli); offset >= ends.Appended {
			offset = ends.Appended
			break
		}
		if offset, found, err = l.searchSegment(offset, unixMilli); err != nil {
			return 0, err
		}
	}
	if damage, ok := errors.AsType[*CorruptError](l.Damage()); ok && damage.Lost.End == offset {
		return 0, damage
	}
	return offset, nil
}

// skipOlderSegments moves offset past segments known to be wholly before a time.
func (l *Log) skipOlderSegments(offset, unixMilli int64) int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := findSegment(l.segments, offset); l.segments[i].newest != nil && *l.segments[i].newest < unixMilli; i++ {
		offset = l.endOfSegmentLocked(i)
	}
	return offset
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
