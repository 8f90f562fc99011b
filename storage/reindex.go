package storage

import (
	"errors"
	"io/fs"

	"github.com/leatstream/leat/internal/batch"
)

// extendIndex adds the rest of a segment to x, leaving out what is damaged.
func (l *Log) extendIndex(x *index, v segmentView) error {
	if err := l.indexFrom(x.tip.at, x, v); err != nil || x.tip.offset == v.end {
		return err
	}
	run, found, err := l.findLastRun(x.tip, v)
	if !found {
		return err
	}
	return l.indexFrom(run.at, x, v)
}

// indexFrom indexes the whole batches from byte at on. It steps over a damaged
// one if that one's length leads to another.
func (l *Log) indexFrom(at int64, x *index, v segmentView) error {
	return l.scan(v.segment, at, v.size, func(b batch.Batch, at int64) bool {
		offset, afterDamage := x.tip.offset, at > x.tip.at
		if afterDamage {
			offset = max(offset+1, b.BaseOffset())
		}
		if verify(b, offset, v.epochs) != nil || b.NextOffset() > v.end {
			return true
		}
		if afterDamage {
			l.noteDamage(v.segment, Span{x.tip.offset, offset}, errNoBatch)
			x.skipTo(offset, at)
		}
		x.add(b)
		return true
	})
}

// findLastRun searches the bytes after damage for where batches begin again. A
// record may hold what looks like a batch, so it accepts only an unbroken run
// that ends with the segment's last byte and offset.
func (l *Log) findLastRun(damage indexEntry, v segmentView) (run indexEntry, found bool, err error) {
	buf := make([]byte, scanBufferBytes)
	var ahead []byte
	for start := damage.at + 1; start+batch.HeaderSize <= v.size; start, ahead = start+1, ahead[1:] {
		if len(ahead) < batch.HeaderSize {
			ahead, err = l.readSegment(v.segment, buf, start)
			if errors.Is(err, fs.ErrNotExist) {
				return indexEntry{}, false, nil
			}
			if err != nil || len(ahead) < batch.HeaderSize {
				return indexEntry{}, false, err
			}
		}
		offset := batch.Batch(ahead).BaseOffset()
		if offset <= damage.offset || offset >= v.end || batch.Batch(ahead).LeaderEpoch() != v.epochs.at(offset) {
			continue
		}
		if _, err := batch.Size(ahead); err != nil {
			continue
		}
		run = indexEntry{offset: offset, at: start}
		reached := start
		err = l.scan(v.segment, start, v.size, func(b batch.Batch, at int64) bool {
			whole := verify(b, offset, v.epochs) == nil
			if whole {
				offset, reached = b.NextOffset(), at+int64(len(b))
			}
			return whole
		})
		if found = reached == v.size && offset == v.end; found || err != nil {
			return run, found, err
		}
		if reached > start {
			start, ahead = reached-1, ahead[:1] // Go on after the broken run.
		}
	}
	return indexEntry{}, false, nil
}

// fillGaps indexes the whole batches that now begin a segment's gaps, from offset
// on. It stops at the first gap that they do not close.
func (l *Log) fillGaps(v segmentView, offset int64) error {
	for gap := v.gapAfter(offset); gap.Base < gap.End; gap = v.gapAfter(gap.End) {
		x := v.index.upTo(gap.Base)
		err := l.scan(v.segment, x.tip.at, v.size, func(b batch.Batch, _ int64) bool {
			whole := verify(b, x.tip.offset, v.epochs) == nil && b.NextOffset() <= gap.End
			if whole {
				x.add(b)
			}
			return whole && x.tip.offset < gap.End
		})
		reached := x.tip.offset
		if err != nil || reached == gap.Base {
			return err
		}
		if gap.End <= v.index.tip.offset {
			x.resume(v.index, gap.End)
		}
		v.index = x
		l.replaceIndex(v)
		if reached < gap.End {
			break
		}
	}
	return nil
}

// replaceIndex makes a view's index its segment's.
func (l *Log) replaceIndex(v segmentView) {
	l.mu.Lock()
	active := v.segment == l.activeLocked()
	if active {
		v.segment.index = &v.index
	}
	l.mu.Unlock()
	if active {
		return
	}
	if v.index.tip.offset == v.end {
		l.saveIndex(v.index, v.epochs, overwrite)
	}
	l.cacheIndex(v.segment, v.index)
}
