package storage

import (
	"fmt"
	"slices"
)

// TruncateTail durably removes the records from offset on. A batch that
// straddles offset goes too, so the log may end earlier. Damage below offset
// stays, to be repaired. If the records on both sides of offset are lost, it is
// taken to lie between two batches. A cut within compaction's reach empties the
// log, since records below it may have given way to those that go.
func (l *Log) TruncateTail(offset int64) error {
	defer l.notify()
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	l.flushMu.Lock()
	defer l.flushMu.Unlock()
	ends := l.Offsets()
	if err := l.Err(); err != nil || offset >= ends.Appended {
		return err
	}
	if offset < ends.Start {
		return fmt.Errorf("%w: cannot cut at %d, below the log's start, %d", ErrOutOfRange, offset, ends.Start)
	}
	if err := l.flushLocked(anyCacheLag); err != nil {
		return err
	}
	l.filesMu.Lock()
	defer l.filesMu.Unlock()
	if offset < l.Compaction().Reach {
		offset = ends.Start
	}
	end, err := l.positionBefore(offset, ends.Start)
	if err != nil {
		return err
	}

	// From here on the log gives commits nothing, so every frame that has the
	// old tail comes before the barrier.
	l.committed(position{offset: ends.Appended})
	replayFrom := l.store.journal.barrier()
	l.mu.Lock()
	state, segments := l.stateLocked(end), l.segments
	l.news = true
	l.mu.Unlock()
	state.replayFrom = replayFrom
	if offset == ends.Start {
		state.compaction = compactionState{}
	}

	// The catalog goes first, or a crash would make the cut look like damage.
	l.store.catalog.set(l.id, state)
	if err = l.store.catalog.save(); err == nil {
		err = l.install(segments, state)
	}
	if err != nil {
		return l.fail(err)
	}
	return nil
}

// positionBefore returns the position of the batch that holds offset. It returns
// the start of a new segment if that would leave nothing from start on, or if
// damage hides the position.
func (l *Log) positionBefore(offset, start int64) (position, error) {
	if offset == start {
		return startOfSegment(start), nil
	}
	end, found, err := l.locate(offset)
	switch {
	case !found:
		return startOfSegment(offset), err
	case end.offset <= start:
		return startOfSegment(start), nil
	}
	return end, nil
}

// TrimHead durably makes offset the log's start, and deletes the segments that
// are wholly below it. An offset past the log's end leaves an empty log that
// goes on from there.
func (l *Log) TrimHead(offset int64) error {
	defer l.notify()
	l.writeMu.Lock()
	l.flushMu.Lock()
	defer l.flushMu.Unlock()
	trimmed, err := l.trim(offset)
	l.writeMu.Unlock() // Deleting large files is slow.
	if err != nil {
		return err
	}
	l.store.journal.barrier() // A commit may still be reading them.
	// These need no sync: should they return, recovery deletes them again.
	return l.removeSegments(trimmed)
}

// trim moves the log's start, and returns the segments that are left behind.
func (l *Log) trim(offset int64) ([]*segment, error) {
	ends := l.Offsets()
	if err := l.Err(); err != nil || offset <= ends.Start {
		return nil, err
	}
	// The producers must be saved while their batches are still there.
	if err := l.flushLocked(noCacheLag); err != nil {
		return nil, err
	}
	l.mu.Lock()
	if offset >= l.appended.offset && l.appended.bytes > 0 {
		l.rollLocked(l.appended.offset)
	}
	before := l.stateLocked(l.appended)
	l.mu.Unlock()

	after := before
	after.start = offset
	pastEnd := offset > ends.Appended
	if pastEnd {
		after.end, after.epochs = startOfSegment(offset), nil
	}
	l.store.catalog.set(l.id, after)
	if err := l.store.catalog.save(); err != nil {
		if pastEnd {
			return nil, l.fail(err) // Nobody knows at which offset it goes on.
		}
		l.store.catalog.set(l.id, before)
		return nil, err
	}

	l.filesMu.Lock()
	defer l.filesMu.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	if pastEnd {
		l.rollLocked(offset)
		l.epochs, l.producers, l.news = nil, newProducers(), true
		l.producers.noteForgotten(l.store.opts.Now())
	}
	n := findSegment(l.segments, offset)
	trimmed := l.segments[:n]
	l.start, l.segments = offset, slices.Clone(l.segments[n:])
	l.synced, l.recorded = l.appended, l.appended.offset
	l.epochs, l.losses = l.epochs.from(l.segments[0].base-1), l.losses.within(offset, l.appended.offset)
	l.countBytesLocked()
	return trimmed, nil
}
