package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/leatstream/leat/internal/batch"
)

// Read returns whole, verified batches back to back, starting with the one that
// holds offset from. They all end at or before below, come from one segment,
// and add up to at most maxBytes unless there is only one. The result is empty
// if from is not less than below. A gap that comes first is clipped to fit.
//
// Read calls alloc at most once, and returns a prefix of the slice that it gets.
// It stops before a damaged batch, and returns a [*CorruptError] only if that
// batch is the first.
func (l *Log) Read(from, below int64, maxBytes int, alloc func(size int) []byte) ([]byte, error) {
	ends, err := l.lockForRead()
	if err != nil {
		return nil, err
	}
	defer l.filesMu.RUnlock()
	if from >= below {
		return nil, nil
	}
	if from < ends.Start || from > ends.Appended {
		return nil, fmt.Errorf("%w: %d is not between %d and %d", ErrOutOfRange, from, ends.Start, ends.Appended)
	}
	if from == ends.Appended {
		return nil, nil
	}
	data, _, err := l.read(from, min(below, ends.Appended), maxBytes, alloc)
	if first, rest, cutErr := batch.Cut(data); cutErr == nil && first.IsGap() {
		copy(data[:len(data)-len(rest)], first.Clip(from, below))
	}
	return data, err
}

// ReadSize is how much memory the same Read would now ask for, or zero if it would fail.
func (l *Log) ReadSize(from, below int64, maxBytes int) int {
	ends, err := l.lockForRead()
	if err != nil {
		return 0
	}
	defer l.filesMu.RUnlock()
	if below = min(below, ends.Appended); from < ends.Start || from >= below {
		return 0
	}
	v, err := l.view(from)
	if err != nil || from < v.head.offset || v.gapAfter(from).Base <= from {
		return 0
	}
	first, last := v.window(from, below, maxBytes)
	return int(last.at - first.at)
}

// lockForRead takes filesMu for reading, unless the log is closed.
func (l *Log) lockForRead() (Offsets, error) {
	l.filesMu.RLock()
	if err := l.Err(); errors.Is(err, ErrClosed) {
		l.filesMu.RUnlock()
		return Offsets{}, err
	}
	return l.Offsets(), nil
}

// read is Read for offsets that are in the segments. It also returns the
// position after the batches.
func (l *Log) read(from, below int64, maxBytes int, alloc func(int) []byte) ([]byte, position, error) {
	v, err := l.view(from)
	if err != nil {
		return nil, position{}, err
	}
	if from < v.head.offset {
		return nil, position{}, &CorruptError{Path: v.segment.file.path, Lost: Span{from, v.head.offset}, Cause: errMissing}
	}
	if gap := v.gapAfter(from); gap.Base <= from {
		return nil, position{}, l.damaged(v.segment, gap, errMissing)
	}
	first, last := v.window(from, below, maxBytes)
	size := int(last.at - first.at)
	buf, err := l.readSegment(v.segment, alloc(size)[:size], first.at)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, position{}, l.damaged(v.segment, Span{v.segment.base, v.end}, err)
	}
	if err != nil {
		return nil, position{}, err
	}

	wanted, offset := skipBelow(buf, first.offset, from)
	taken := 0
	for offset < last.offset {
		b, _, err := batch.Cut(wanted[taken:])
		if err == nil && taken > 0 && taken+len(b) > maxBytes {
			break
		}
		if err == nil {
			err = verify(b, offset, v.epochs)
		}
		if err != nil && taken == 0 {
			return nil, position{}, l.damaged(v.segment, v.lostSpan(wanted, offset, from, last), err)
		}
		if err != nil || b.NextOffset() > below && (taken > 0 || !b.IsGap()) {
			break
		}
		taken, offset = taken+len(b), b.NextOffset()
	}

	skipped := len(buf) - len(wanted)
	end := position{offset: offset, segment: v.segment.base, bytes: first.at + int64(skipped+taken)}
	if taken > 0 {
		l.mu.Lock()
		l.cursors.add(indexEntry{offset: end.offset, at: end.bytes})
		l.mu.Unlock()
	}
	if skipped > 0 {
		copy(buf, wanted[:taken])
	}
	return buf[:taken], end, nil
}

// skipBelow drops the batches that end at or before from, given the offset of
// the first. They are not verified: if one misleads, the batch that it leads to
// will not have the offset that is returned.
func skipBelow(data []byte, offset, from int64) ([]byte, int64) {
	for {
		b, rest, err := batch.Cut(data)
		if err != nil {
			return data, offset
		}
		next := offset + b.NextOffset() - b.BaseOffset()
		if next <= offset || next > from {
			return data, offset
		}
		data, offset = rest, next
	}
}

// visit shows each batch, from the one that holds from up to below, to a
// function, until that returns false. The batch is only lent.
func (l *Log) visit(from, below int64, each func(batch.Batch) bool) error {
	var buf []byte
	reuse := func(size int) []byte {
		buf = slices.Grow(buf[:0], size)
		return buf
	}
	for from < below {
		data, end, err := l.read(from, below, 2*indexInterval, reuse)
		if len(data) == 0 {
			return err
		}
		for len(data) > 0 {
			var b batch.Batch
			if b, data, err = batch.Cut(data); err != nil || !each(b) {
				return err
			}
		}
		from = end.offset
	}
	return nil
}

// visitReadable is like visit, but steps over damage. It returns the end of the
// last loss, or zero.
func (l *Log) visitReadable(from, below int64, each func(batch.Batch)) (skipped int64, err error) {
	for {
		err := l.visit(max(from, skipped), below, func(b batch.Batch) bool {
			each(b)
			return true
		})
		damage, ok := errors.AsType[*CorruptError](err)
		if !ok {
			return skipped, err
		}
		skipped = damage.Lost.End
	}
}
