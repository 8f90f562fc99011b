package storage

import (
	"errors"
	"io/fs"
	"slices"
	"sort"

	"github.com/leatstream/leat/internal/batch"
)

// maxLosses is how many damaged places a log tells apart. Further ones are
// remembered as one, together with what lies between them.
const maxLosses = 1024

var (
	errMissing = errors.New("the file is missing, cut short or overwritten")
	errNoBatch = errors.New("no whole batch holds them")
)

// losses are the damaged places that a log knows of, in order. None lies within
// another.
type losses []CorruptError

func (ls losses) with(loss CorruptError) losses {
	if slices.ContainsFunc(ls, func(known CorruptError) bool { return known.Lost.covers(loss.Lost) }) {
		return ls
	}
	ls = slices.DeleteFunc(ls, func(known CorruptError) bool { return loss.Lost.covers(known.Lost) })
	ls = slices.Insert(ls, sort.Search(len(ls), func(i int) bool { return ls[i].Lost.Base > loss.Lost.Base }), loss)
	if len(ls) > maxLosses {
		ls[maxLosses-1].Lost.End = ls[maxLosses].Lost.End
		ls = ls[:maxLosses]
	}
	return ls
}

// within returns the parts of the losses that lie from base up to end.
func (ls losses) within(base, end int64) (kept losses) {
	for _, loss := range ls {
		loss.Lost = Span{max(loss.Lost.Base, base), min(loss.Lost.End, end)}
		switch n := len(kept); {
		case loss.Lost.Base >= loss.Lost.End, n > 0 && kept[n-1].Lost.covers(loss.Lost):
		case n > 0 && loss.Lost.covers(kept[n-1].Lost):
			kept[n-1] = loss
		default:
			kept = append(kept, loss)
		}
	}
	return kept
}

// Damage returns the earliest [*CorruptError] that opening or reading the log
// has come across, or nil. Its offsets are all in the log. Repairing the damage,
// or cutting it off, brings up the next.
func (l *Log) Damage() error {
	if loss, found := l.firstLoss(); found {
		return &loss
	}
	return nil
}

func (l *Log) firstLoss() (CorruptError, bool) { return l.findLoss(func(Span) bool { return true }) }

// findLoss returns the earliest known loss that matches.
func (l *Log) findLoss(match func(Span) bool) (CorruptError, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, loss := range l.losses {
		if match(loss.Lost) {
			return loss, true
		}
	}
	return CorruptError{}, false
}

// damaged is noteDamage, and returns the error.
func (l *Log) damaged(seg *segment, lost Span, cause error) error {
	l.noteDamage(seg, lost, cause)
	return &CorruptError{Path: seg.file.path, Lost: lost, Cause: cause}
}

// noteDamage records that offsets of a segment cannot be read.
func (l *Log) noteDamage(seg *segment, lost Span, cause error) {
	l.mu.Lock()
	loss := CorruptError{Path: seg.file.path, Lost: Span{max(lost.Base, l.start), lost.End}, Cause: cause}
	earliest := false
	if lost.End > l.start {
		earliest = len(l.losses) == 0 || loss.Lost.Base < l.losses[0].Lost.Base
		l.losses = l.losses.with(loss)
	}
	l.mu.Unlock()
	if earliest {
		l.store.opts.Logger.Error("a log is damaged; its other records can still be read", "error", &loss)
	}
}

// lostSpan returns the offsets that cannot be read because of the damaged batch
// that data begins with. They are the batch's own if what follows agrees with
// its header, and otherwise reach to the next index entry that the file has.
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
	if next.at >= v.size {
		return Span{offset, v.end}
	}
	return Span{offset, next.offset}
}

// checkSealedSegments finds the damage that shows without reading much: an empty
// or missing file, and a cut in the segment that was active. In a log that is
// marked as damaged, it looks for a cut in every segment.
func (l *Log) checkSealedSegments(wasActive *segment) error {
	for i, seg := range l.segments[:len(l.segments)-1] {
		end := l.segments[i+1].base
		if seg.size == 0 {
			l.noteDamage(seg, Span{seg.base, end}, errMissing)
		} else if seg == wasActive || l.marked {
			if err := l.checkEnd(seg); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkEnd reads a sealed segment's last batches.
func (l *Log) checkEnd(seg *segment) error {
	// The process may have died in a repair, before its sync.
	if err := l.withFile(seg, File.Sync); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	v, err := l.view(seg.base)
	if err != nil {
		return err
	}
	last, _ := v.index.around(func(e indexEntry) bool { return e.at > v.size || e.offset >= v.end })
	_, err = l.visitReadable(last.offset, v.end, func(batch.Batch) {})
	return err
}
