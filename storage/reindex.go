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
	at, found, err := l.findLastRun(x.tip, v)
	if !found {
		return err
	}
	return l.indexFrom(at, x, v)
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
			l.noteDamage(v.segment, Span{x.tip.offset, offset}, errors.New("no whole batch holds them"))
			x.skipTo(offset, at)
		}
		x.add(b)
		return true
	})
}

// findLastRun searches the bytes after damage for where batches begin again. A
// record may hold what looks like a batch, so it accepts only an unbroken run
// that ends with the segment's last byte and offset.
func (l *Log) findLastRun(damage indexEntry, v segmentView) (start int64, found bool, err error) {
	buf := make([]byte, scanBufferBytes)
	var ahead []byte
	for start = damage.at + 1; start+batch.HeaderSize <= v.size; start, ahead = start+1, ahead[1:] {
		if len(ahead) < batch.HeaderSize {
			ahead, err = l.readSegment(v.segment, buf, start)
			if errors.Is(err, fs.ErrNotExist) {
				return 0, false, nil
			}
			if err != nil || len(ahead) < batch.HeaderSize {
				return 0, false, err
			}
		}
		offset := batch.Batch(ahead).BaseOffset()
		if offset <= damage.offset || offset >= v.end || batch.Batch(ahead).LeaderEpoch() != v.epochs.at(offset) {
			continue
		}
		if _, err := batch.Size(ahead); err != nil {
			continue
		}
		reached := start
		err = l.scan(v.segment, start, v.size, func(b batch.Batch, at int64) bool {
			whole := verify(b, offset, v.epochs) == nil
			if whole {
				offset, reached = b.NextOffset(), at+int64(len(b))
			}
			return whole
		})
		if found = reached == v.size && offset == v.end; found || err != nil {
			return start, found, err
		}
		if reached > start {
			start, ahead = reached-1, ahead[:1] // Go on after the broken run.
		}
	}
	return 0, false, nil
}
