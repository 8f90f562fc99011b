package storage

import (
	"errors"
	"io/fs"
	"slices"
)

// install makes the log what state says, out of the given segments: it durably
// cuts off everything after the end, and loads what is derived from the rest.
// The caller has the log to itself.
func (l *Log) install(segments []*segment, state logState) error {
	end := state.end
	n := findSegment(segments, end.segment) + 1
	kept, cut := slices.Clone(segments[:n]), segments[n:]
	if n == 0 || kept[n-1].base != end.segment {
		if n > 0 {
			l.dropIndex(kept[n-1]) // It reaches past where its segment now ends.
		}
		kept = append(kept, l.newSegment(end.segment))
	}
	n = findSegment(kept, state.start)
	trimmed, kept := kept[:n], kept[n:]
	active := kept[len(kept)-1]
	size, tooLong := min(active.size, end.bytes), active.size > end.bytes

	l.mu.Lock()
	l.epochs, l.arrivals, l.replayFrom = state.epochs, slices.Clone(state.arrivals), state.replayFrom
	l.appended, l.synced, l.recorded = end, end, end.offset
	l.segments, l.cursors = kept, cursors{}
	l.beginLocked(state.beginning)
	l.compaction, l.edits = state.compaction, l.edits+1
	l.losses = l.losses.within(state.start, end.offset)
	active.size, active.newest, active.named = size, nil, size > 0
	l.countBytesLocked()
	l.mu.Unlock()
	if !l.named {
		return l.activate(active, end) // There is no folder.
	}

	// A start must adopt all of a compacted log or nothing: its first batches lack
	// the records that later ones have replaced.
	if tooLong && size == 0 && end.offset < state.compaction.Reach {
		if err := errors.Join(l.removeSegments([]*segment{active}), l.store.opts.FS.SyncDir(l.dir)); err != nil {
			return err
		}
	}
	if err := l.removeSegments(slices.Concat(trimmed, cut)); err != nil {
		return err
	}
	l.freeHead()
	// The syncs are due even if there seems to be nothing to cut: a process that
	// died here may have left its cuts visible but not durable.
	err := l.withFile(active, func(file File) error {
		if tooLong {
			if err := file.Truncate(size); err != nil {
				return err
			}
		}
		return file.Sync()
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := l.activate(active, end); err != nil {
		return err
	}
	if err := l.updateMark(); err != nil {
		l.store.warner.warn("could not mark a log as damaged or whole", err)
	}
	return l.store.opts.FS.SyncDir(l.dir)
}

// activate indexes the last segment and loads the producers. If the segment
// falls short of end, it stays as it is and appends go to a new one, so that no
// offset is used twice.
func (l *Log) activate(active *segment, end position) error {
	x, scanned, err := l.loadIndex(segmentView{segment: active, size: active.size, end: end.offset, epochs: l.epochs, head: l.head})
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
