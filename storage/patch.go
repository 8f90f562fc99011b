package storage

import (
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
)

// copyName is a segment that a repair is putting together.
const copyName = "segment.tmp"

// apply durably writes a patch. The bytes that it replaces are either damaged or
// the same, so no part of it does harm. The caller has the log to itself.
func (l *Log) apply(p patch) error {
	// Until the flush is on record, a replay of the journal could bring the damage back.
	if err := l.store.catalog.save(); err != nil {
		return err
	}
	seg := l.segments[findSegment(l.segments, p.at.segment)]
	end := p.at.bytes + int64(len(p.data))
	if end > seg.size {
		if err := l.store.space.take(end - seg.size); err != nil {
			return err
		}
	}
	file, err := l.store.files.acquire(&seg.file, true)
	if err != nil {
		return err
	}
	defer l.store.files.release(&seg.file)
	if err := l.notePatch(p); err != nil {
		// A full disk must not keep damage from being repaired.
		l.store.warner.warn("could not note where a repair begins", err)
	}
	// Even a failed write is synced, since what it left may be read as whole.
	n, writeErr := file.WriteAt(p.data, p.at.bytes)
	seg.named = false
	if err := l.syncSegments([]*segment{seg}); err != nil {
		return l.fail(err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if n > 0 {
		seg.size = max(seg.size, p.at.bytes+int64(n))
	}
	l.countBytesLocked()
	return writeErr
}

// beginSegment gives the lost batch at base an empty segment. That either
// follows old, which is full, or takes the place of old as the log's first.
func (l *Log) beginSegment(old *segment, base int64) error {
	// Recovery would cut off a segment that begins after the recorded end's own.
	l.mu.Lock()
	if old == l.activeLocked() {
		l.rollLocked(l.appended.offset)
		l.synced = l.appended
	}
	state := l.stateLocked(l.appended)
	l.mu.Unlock()
	l.store.catalog.set(l.id, state)
	if err := l.store.catalog.save(); err != nil {
		return err
	}
	if base > l.start {
		l.insertSegment(l.newSegment(base))
		return nil
	}

	if err := l.moveWhatFollowsStart(); err != nil {
		return err
	}
	l.mu.Lock()
	if l.segments = slices.Clone(l.segments[1:]); l.segments[0].base > l.start {
		l.segments = slices.Insert(l.segments, 0, l.newSegment(base))
	}
	l.cursors = cursors{}
	l.checkHeadLocked()
	l.countBytesLocked()
	l.mu.Unlock()
	if err := errors.Join(l.removeSegments([]*segment{old}), l.store.opts.FS.SyncDir(l.dir)); err != nil {
		return l.fail(err)
	}
	return nil
}

func (l *Log) insertSegment(seg *segment) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.segments = slices.Insert(slices.Clip(l.segments), findSegment(l.segments, seg.base)+1, seg)
	l.cursors = cursors{} // They are places in the segment that this one splits.
	l.countBytesLocked()
}

// moveWhatFollowsStart copies the first segment's batches, from where they begin
// again after the damage at the log's start, to a segment of their own.
func (l *Log) moveWhatFollowsStart() error {
	v, err := l.view(l.start)
	if err != nil {
		return err
	}
	before, from := v.index.aroundOffset(l.start)
	if from.offset <= l.start || from.at > v.size {
		return nil
	}
	window := v
	window.size, window.end = from.at, from.offset
	run, found, err := l.findLastRun(before, window)
	if found {
		from = run
	}
	if err != nil || from.offset == v.end {
		return err
	}
	seg := l.newSegment(from.offset)
	seg.size = v.size - from.at
	if err := l.store.space.take(seg.size); err != nil {
		return err
	}
	fsys, path := l.store.opts.FS, filepath.Join(l.dir, copyName)
	err = l.withFile(v.segment, func(file File) error { return copyToFile(fsys, path, io.NewSectionReader(file, from.at, seg.size)) })
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return errors.Join(err, fsys.RemoveAll(path))
	}
	if err := errors.Join(fsys.Rename(path, seg.file.path), fsys.SyncDir(l.dir)); err != nil {
		return l.fail(err)
	}
	l.insertSegment(seg)
	return nil
}
