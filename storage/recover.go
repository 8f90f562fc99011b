package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"slices"

	"github.com/leatstream/leat/internal/batch"
)

// maxTornBytes is more than a log can have unsynced.
const maxTornBytes = maxUnsyncedBytes + batch.MaxSize

// recover opens the log, given what is known to have been synced.
func (l *Log) recover(state logState) (err error) {
	if err := l.recoverSwap(); err != nil {
		return err
	}
	segments, err := l.listSegments(state)
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			l.forget(segments)
		}
	}()
	if err := l.syncLastPatch(segments); err != nil {
		return err
	}
	recorded := state.end.offset
	if state, err = l.adoptTail(segments, state); err != nil {
		return err
	}
	if state.end.offset > state.start {
		state.arrivals = slices.Clone(state.arrivals).with(state.end.offset, unixCeiling(l.store.opts.Now()))
	}
	if err := l.install(segments, state); err != nil {
		return err
	}
	l.store.catalog.set(l.id, state)
	if state.end.offset > recorded {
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
		} else if file.Name == markName {
			l.marked = true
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
	return state, l.saveAside(tail[findSegment(tail, state.end.segment):], state.end)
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
func (l *Log) saveAside(segments []*segment, end position) error {
	total := -min(end.bytes, segments[0].size)
	for _, seg := range segments {
		total += seg.size
	}
	if total == 0 {
		return nil
	}
	if total > maxTornBytes {
		return fmt.Errorf("%w: %d bytes in %s do not follow on from offset %d, and are too many for a torn tail", ErrCorrupt, total, l.dir, end.offset)
	}
	cut, at := make([]byte, 0, total), end.bytes
	for _, seg := range segments {
		if seg.size > at {
			// What cannot be read cannot be saved, and is cut all the same.
			data, _ := l.readSegment(seg, cut[len(cut):][:seg.size-at], at)
			cut = cut[:len(cut)+len(data)]
		}
		at = 0
	}
	path := l.path(cutKind, end.offset)
	saved := slog.String("saved_in", path)
	if err := WriteFile(l.store.opts.FS, path, cut); err != nil {
		saved = slog.Any("not_saved", err)
	}
	l.store.opts.Logger.Warn("cut a torn tail off a log", "file", segments[0].file.path, "offset", end.offset, "bytes", total, saved)
	return nil
}
