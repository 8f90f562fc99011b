package storage

import (
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/leatstream/leat/internal/batch"
)

// recover opens the log, given what is known to have been synced.
func (l *Log) recover(state logState) (err error) {
	segments, err := l.listSegments(state)
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			l.forget(segments)
		}
	}()
	recorded := state.end.offset
	if state, err = l.adoptTail(segments, state); err != nil {
		return err
	}
	if err := l.install(segments, state); err != nil {
		return err
	}
	if state.end.offset > recorded {
		l.store.catalog.set(l.id, state)
		l.mu.Lock()
		defer l.mu.Unlock()
		l.recorded = recorded
		l.scheduleLocked()
	}
	return nil
}

// listSegments returns the segments in the log's folder, and an empty one for
// each that is known to be missing.
func (l *Log) listSegments(state logState) ([]*segment, error) {
	files, err := l.store.opts.FS.List(l.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	l.named = err == nil // Opening the store has synced its folder.
	sizes := map[int64]int64{state.end.segment: 0}
	for _, file := range files {
		if base, ok := segmentKind.parse(file.Name); ok {
			sizes[base] = file.Size
		} else if base, ok := indexKind.parse(file.Name); ok {
			sizes[base] += 0
		}
	}
	bases := slices.Sorted(maps.Keys(sizes))
	if bases[0] > state.start {
		bases = slices.Insert(bases, 0, state.start)
	}
	segments := make([]*segment, len(bases))
	for i, base := range bases {
		segments[i] = l.newSegment(base)
		segments[i].size = sizes[base]
	}
	return segments, nil
}

// adoptTail extends state over the whole batches that follow its end, and saves
// aside whatever comes after those.
func (l *Log) adoptTail(segments []*segment, state logState) (logState, error) {
	tail := segments[findSegment(segments, state.end.segment):]
	for i, seg := range tail {
		if i > 0 {
			if seg.base != state.end.offset {
				break
			}
			state.end = startOfSegment(seg.base)
		}
		var err error
		if state, err = l.adoptBatches(seg, state); err != nil {
			return state, err
		}
	}
	l.saveAside(tail[findSegment(tail, state.end.segment):], state.end)
	return state, nil
}

// adoptBatches writes each batch that it adopts again, and syncs them: after a
// failed sync, the page cache shows bytes that it will never write.
func (l *Log) adoptBatches(seg *segment, state logState) (logState, error) {
	if seg.size <= state.end.bytes {
		return state, nil
	}
	err := l.withFile(seg, func(file File) error {
		var writeErr error
		scanErr := l.scan(seg, state.end.bytes, seg.size, func(b batch.Batch, at int64) bool {
			epochs := state.epochs.with(b.LeaderEpoch(), state.end.offset)
			if verify(b, state.end.offset, epochs) != nil {
				return false
			}
			state.epochs, state.end = epochs, position{offset: b.NextOffset(), segment: seg.base, bytes: at + int64(len(b))}
			_, writeErr = file.WriteAt(b, at)
			return writeErr == nil
		})
		return errors.Join(scanErr, writeErr, file.Sync())
	})
	return state, err
}

// saveAside copies the bytes from end on, which are about to be cut. They were
// never synced, unless a power cut came before that could be recorded.
func (l *Log) saveAside(segments []*segment, end position) {
	var cut []byte
	var total int64
	at := end.bytes
	for _, seg := range segments {
		size := max(seg.size-at, 0)
		// What cannot be read cannot be saved, and is cut all the same.
		data, _ := l.readSegment(seg, make([]byte, min(size, maxSavedAside-int64(len(cut)))), at)
		cut, total, at = append(cut, data...), total+size, 0
	}
	if total == 0 {
		return
	}
	path := l.path(cutKind, end.offset)
	report := []any{"file", segments[0].file.path, "offset", end.offset, "bytes", total, "saved_in", path}
	if err := WriteFile(l.store.opts.FS, path, cut); err != nil {
		report = append(report[:len(report)-2], "not_saved", err)
	}
	l.store.opts.Logger.Warn("cut a torn tail off a log", report...)
}

// maxSavedAside is more than a log can have unsynced.
const maxSavedAside = maxUnsyncedBytes + batch.MaxSize

// install makes the log what state says, out of the given segments: it durably
// cuts off everything after the end, and loads what is derived from the rest.
// The caller has the log to itself.
func (l *Log) install(segments []*segment, state logState) error {
	end := state.end
	n := findSegment(segments, end.segment) + 1
	kept, cut := slices.Clone(segments[:n]), segments[n:]
	if n == 0 || kept[n-1].base != end.segment {
		kept = append(kept, l.newSegment(end.segment))
	}
	n = findSegment(kept, state.start)
	trimmed, kept := kept[:n], kept[n:]
	active := kept[len(kept)-1]
	size := min(active.size, end.bytes)

	l.mu.Lock()
	l.start, l.epochs, l.replayFrom = state.start, state.epochs, state.replayFrom
	l.appended, l.synced, l.recorded = end, end, end.offset
	l.segments, l.cursors, l.damage, l.producers = kept, cursors{}, nil, newProducers()
	active.size, active.newest, active.named = size, nil, size > 0
	l.countBytesLocked()
	l.mu.Unlock()
	if !l.named {
		return l.activate(active, end) // There is no folder.
	}

	if err := l.removeSegments(slices.Concat(trimmed, cut)); err != nil {
		return err
	}
	// This is done even if there seems to be nothing to cut: a process that
	// died here may have left its cuts visible but not durable.
	err := l.withFile(active, func(file File) error { return errors.Join(file.Truncate(size), file.Sync()) })
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := l.activate(active, end); err != nil {
		return err
	}
	return l.store.opts.FS.SyncDir(l.dir)
}

// activate indexes the last segment and loads the producers. If the segment
// falls short of end, it stays as it is and appends go to a new one, so that no
// offset is used twice.
func (l *Log) activate(active *segment, end position) error {
	x, scanned, err := l.loadIndex(segmentView{segment: active, size: active.size, end: end.offset, epochs: l.epochs})
	if err != nil {
		return err
	}
	l.mu.Lock()
	active.index, l.cacheLag = x, scanned
	if end.offset > end.segment && (x.tip.offset != end.offset || active.size != end.bytes) {
		l.rollLocked(end.offset)
		l.synced = l.appended
	}
	l.mu.Unlock()
	if err := l.checkSealedSegments(active); err != nil {
		return err
	}
	return l.loadProducers()
}

// checkSealedSegments finds the damage that shows without reading much: an empty
// or missing file, and a cut in the segment that was active.
func (l *Log) checkSealedSegments(wasActive *segment) error {
	for i, seg := range l.segments[:len(l.segments)-1] {
		end := l.segments[i+1].base
		if seg.size == 0 {
			_ = l.damaged(seg, Span{seg.base, end}, errMissing) // For Damage.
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

func (l *Log) countBytesLocked() {
	l.bytes = 0
	for _, seg := range l.segments {
		l.bytes += seg.size
	}
}
