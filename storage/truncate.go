package storage

import "fmt"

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
	return l.truncateTail(offset)
}

// truncateTail is for a caller who holds writeMu and flushMu.
func (l *Log) truncateTail(offset int64) error {
	start := l.planned.start
	if err := l.Err(); err != nil || offset >= l.Offsets().Appended {
		return err
	}
	if offset < l.start {
		return fmt.Errorf("%w: cannot cut at %d, below the log's start, %d", ErrOutOfRange, offset, l.start)
	}
	if err := l.flushLocked(anyCacheLag); err != nil {
		return err
	}
	l.filesMu.Lock()
	defer l.filesMu.Unlock()
	if offset < max(start, l.Compaction().Reach) {
		offset = start
	}
	end, err := l.positionBefore(offset, start)
	if err != nil {
		return err
	}
	l.mu.Lock()
	state := l.stateLocked(end)
	l.mu.Unlock()
	if err := l.become(state); err != nil || offset > start || state.compaction.Reach == 0 {
		return err
	}
	// Until the batches were gone, a start would have adopted them again.
	err = l.recordCompaction(compactionState{})
	l.inheritanceUnsaved = err != nil
	return err
}

// become durably makes a flushed log what state says, or else takes it offline.
// The caller has the log to itself.
func (l *Log) become(state logState) error {
	// From here on the log gives commits nothing, so every frame that has the
	// old tail comes before the barrier.
	l.committed(position{offset: l.Offsets().Appended})
	state.replayFrom = l.store.journal.barrier()
	l.mu.Lock()
	segments := l.segments
	l.news = true
	l.mu.Unlock()

	// The catalog goes first, or a crash would make the cut look like damage.
	l.store.catalog.set(l.id, state)
	err := l.store.catalog.save()
	if err == nil {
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
