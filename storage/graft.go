package storage

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/leatstream/leat/internal/batch"
)

// graft repairs a loss at offsets that either log has compacted. The other's batches
// then need not be the bytes that were lost, so they cannot be written in place as in
// mend. They get a segment of their own, and so does what follows the loss. After each
// step the log is whole or as damaged as before. The caller has the log to itself.
func (l *Log) graft(source Compaction, batches []byte) error {
	err := l.confirmLoss()
	loss, damaged := l.firstLoss()
	if err != nil || !damaged {
		return err
	}
	own, base := l.compactionState(), loss.Lost.Base
	if source.Overtakes(base, own.Clean) || own.Overtakes(base, source.Clean) {
		return fmt.Errorf("%w: at offset %d, one log may have values whose tombstones the other has dropped", ErrOvertaken, base)
	}
	v, err := l.view(base)
	if err != nil {
		return err
	}
	resume, err := l.resumption(v, loss.Lost)
	if err != nil {
		return err
	}
	standIns, covered, err := l.cutStandIns(batches, Span{base, resume.offset})
	if err != nil {
		return err
	}
	cut, cutFound, err := l.locate(base)
	if err != nil {
		return err
	}

	l.sealBelow(v.end)
	joined := own.with(own.JoinedBy(source, base))
	if source.Clean > base && len(joined.cohorts.above(joined.Clean-1)) == 0 {
		joined.cohorts = joined.cohorts.with(joined.Clean, l.store.opts.Now(), 0) // It may bring tombstones.
	}
	if err := errors.Join(l.updateMark(), l.recordCompaction(joined)); err != nil {
		return markDiskFull(err)
	}
	if resume.offset < v.end {
		err := l.withFile(v.segment, func(file File) error {
			return l.addSegment(resume.offset, io.NewSectionReader(file, resume.bytes, v.size-resume.bytes), v.segment)
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := l.addSegment(covered.Base, io.NewSectionReader(bytes.NewReader(standIns), 0, int64(len(standIns))), v.segment); err != nil {
		return err
	}
	if covered.Base > max(v.segment.base, l.start) && cutFound && cut.offset == base {
		l.shorten(v.segment, cut.bytes)
	}
	return l.confirmLoss()
}

// resumption returns where a segment's own batches begin again after a loss. Its
// offset is the segment's end if they do not.
func (l *Log) resumption(v segmentView, lost Span) (position, error) {
	if lost.End < v.end {
		at, found, err := l.locate(lost.End)
		if err != nil || found && at.offset > lost.Base && at.bytes < v.size {
			return at, err
		}
		if _, next := v.index.aroundOffset(lost.End); next.offset > lost.End && next.at < v.size {
			return position{offset: next.offset, segment: v.segment.base, bytes: next.at}, nil
		}
	}
	return position{offset: v.end}, nil
}

// cutStandIns returns the batches that can stand for the first of the lost offsets.
func (l *Log) cutStandIns(batches []byte, lost Span) (standIns []byte, covered Span, err error) {
	epochs := l.epochTable()
	for covered = (Span{lost.Base, lost.Base}); covered.End < lost.End; {
		var b batch.Batch
		if b, batches, err = batch.Cut(batches); err != nil || b.Verify() != nil {
			break
		}
		if b.NextOffset() <= lost.Base {
			continue
		}
		b = b.Clip(lost.Base, lost.End)
		if standIns == nil && lost.Base == l.start && b.BaseOffset() < lost.Base {
			covered = Span{b.BaseOffset(), b.BaseOffset()} // Only the log's start can lie inside a batch.
		}
		if verify(b, covered.End, epochs) != nil || b.NextOffset() > lost.End || epochs.at(b.NextOffset()-1) != b.LeaderEpoch() {
			break
		}
		standIns, covered.End = append(standIns, b...), b.NextOffset()
	}
	if standIns == nil {
		return nil, Span{}, fmt.Errorf("%w: none of those given fits at offset %d", ErrWrongBatch, lost.Base)
	}
	if head := l.head.offset; head < covered.Base && covered.Base <= l.start {
		// The producers' snapshot is of the head, and holds only if the log goes on from there.
		standIns, covered.Base = append(slices.Concat(epochs.gaps(Span{head, covered.Base})...), standIns...), head
	}
	return standIns, covered, nil
}

// addSegment durably makes a segment of data, for the offsets of old from base on.
func (l *Log) addSegment(base int64, data *io.SectionReader, old *segment) error {
	fsys, path, seg := l.store.opts.FS, filepath.Join(l.dir, copyName), l.newSegment(base)
	seg.size, seg.named = data.Size(), true
	if l.headLiesInside(base) {
		return fmt.Errorf("%w: offset %d is being trimmed", ErrWrongBatch, base)
	}
	if err := l.store.space.borrow(seg.size); err != nil {
		return err
	}
	if err := copyToFile(fsys, path, data); err != nil {
		return markDiskFull(errors.Join(err, fsys.RemoveAll(path)))
	}
	l.dropIndex(old)
	err := errors.Join(fsys.RemoveAll(l.path(indexKind, base)), fsys.SyncDir(l.dir))
	if err == nil {
		err = errors.Join(fsys.Rename(path, seg.file.path), fsys.SyncDir(l.dir))
	}
	if err != nil {
		return l.fail(err)
	}
	if base > l.start || base == old.base {
		l.forget(l.replaceSegments(Span{base, base + 1}, seg))
		return nil
	}
	// Nothing is left of old from the log's start on.
	return l.removeSegments(l.replaceSegments(Span{min(base, old.base), l.start + 1}, seg))
}

// shorten takes off the bytes that follow a segment's last batch. It may fail, as
// nothing reads them.
func (l *Log) shorten(seg *segment, size int64) {
	err := l.withFile(seg, func(file File) error { return file.Truncate(min(size, seg.size)) })
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	seg.size = min(size, seg.size)
	l.countBytesLocked()
}
