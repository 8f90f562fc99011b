package storage

import (
	"errors"

	"github.com/leatstream/leat/internal/batch"
)

var errMissing = errors.New("the file is missing, cut short or overwritten")

// Damage returns the earliest [*CorruptError] that opening or reading the log
// has come across, or nil. Cutting the damage off the log clears it.
func (l *Log) Damage() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.damage == nil || l.damage.Lost.End <= l.start {
		return nil
	}
	return l.damage
}

// damaged is noteDamage, and returns the error.
func (l *Log) damaged(seg *segment, lost Span, cause error) error {
	l.noteDamage(seg, lost, cause)
	return &CorruptError{Path: seg.file.path, Lost: lost, Cause: cause}
}

// noteDamage records that offsets of a segment cannot be read.
func (l *Log) noteDamage(seg *segment, lost Span, cause error) {
	err := &CorruptError{Path: seg.file.path, Lost: lost, Cause: cause}
	l.mu.Lock()
	earliest := lost.End > l.start && (l.damage == nil || l.damage.Lost.End <= l.start || lost.Base < l.damage.Lost.Base)
	if earliest {
		l.damage = err
	}
	l.mu.Unlock()
	if earliest {
		l.store.opts.Logger.Error("a log is damaged; its other records can still be read", "error", err)
	}
}

// lostSpan returns the offsets that cannot be read because of the damaged batch
// that data begins with. They are the batch's own if what follows agrees with
// its header, and otherwise reach to the next index entry.
func (v *segmentView) lostSpan(data []byte, offset, from int64, last indexEntry) Span {
	if b, rest, err := batch.Cut(data); err == nil {
		end, following := offset+b.NextOffset()-b.BaseOffset(), last.offset
		if len(rest) >= batch.HeaderSize {
			following = batch.Batch(rest).BaseOffset()
		}
		if end == following && from < end && end <= last.offset {
			return Span{offset, end}
		}
	}
	_, next := v.index.aroundOffset(from)
	return Span{offset, next.offset}
}

// checkSealedSegments finds the damage that shows without reading much: an empty
// or missing file, and a cut in the segment that was active.
func (l *Log) checkSealedSegments(wasActive *segment) error {
	for i, seg := range l.segments[:len(l.segments)-1] {
		end := l.segments[i+1].base
		if seg.size == 0 {
			l.noteDamage(seg, Span{seg.base, end}, errMissing)
		} else if seg == wasActive {
			last, _ := seg.index.around(func(e indexEntry) bool { return e.at > seg.size })
			err := l.visit(min(last.offset, end-1), end, func(batch.Batch) bool { return true })
			if err != nil && !errors.Is(err, ErrCorrupt) {
				return err
			}
		}
	}
	return nil
}
