package storage

import (
	"errors"
	"fmt"
	"slices"
)

// A Trim is a new start for a log.
type Trim struct {
	Log   *Log
	Start int64
	// Epoch is that of the record before Start. If the log has another there, its
	// tail was cut after the trim was decided on, and the trim is refused.
	Epoch int32
}

// Trim durably moves logs' starts, with one save of the catalog, and frees the
// disk below them. Appends and reads go on meanwhile. It returns each trim's
// outcome; one that has failed may yet take effect.
func (s *Store) Trim(trims []Trim) []error {
	defer func() {
		for _, t := range trims {
			t.Log.notify()
		}
	}()
	s.trimMu.Lock()
	defer s.trimMu.Unlock()
	s.logsMu.RLock() // Or else the files that are deleted could be a namesake's.
	defer s.logsMu.RUnlock()

	errs := s.scheduler.forEach(len(trims), func(i int) error { return trims[i].Log.prepareTrim(trims[i]) })
	if !slices.Contains(errs, nil) {
		return errs
	}
	saveErr := s.catalog.save()
	return s.scheduler.forEach(len(trims), func(i int) error {
		if err := errors.Join(errs[i], saveErr); err != nil {
			return err
		}
		return trims[i].Log.finishTrim()
	})
}

// prepareTrim puts the new start in the catalog, once all that a recovery from
// there would need is on disk.
func (l *Log) prepareTrim(t Trim) error {
	l.retireSpentSegment(t.Start)
	l.flushMu.Lock()
	defer l.flushMu.Unlock()
	if err := l.Err(); err != nil || t.Start <= l.planned.start {
		return err
	}
	if end := l.Offsets().Appended; t.Start > end || l.EpochBefore(t.Start) != t.Epoch {
		return fmt.Errorf("%w: a log that ends at %d cannot start at %d, after epoch %d", ErrOutOfRange, end, t.Start, t.Epoch)
	}
	if l.store.catalog.enrol(l.id).end.offset < t.Start {
		if err := l.flushLocked(anyCacheLag); err != nil {
			return err
		}
	}
	head, err := l.headFor(t.Start)
	if err != nil {
		return err
	}
	l.keepProducersBefore(head.offset)

	end := l.store.catalog.enrol(l.id).end
	if end.segment < head.segment {
		end = startOfSegment(head.segment)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.planned = beginning{start: t.Start, head: head}
	l.store.catalog.set(l.id, l.stateLocked(end))
	return nil
}

// retireSpentSegment seals the active segment if half of it is below start, so
// that the file of a slow log goes in time.
func (l *Log) retireSpentSegment(start int64) {
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	if spent, _ := l.activeLocked().index.aroundOffset(start); l.err == nil && spent.at > 0 && 2*spent.at >= l.appended.bytes {
		l.rollLocked(l.appended.offset)
		l.scheduleLocked()
	}
}

// finishTrim moves the start to where the saved catalog has it.
func (l *Log) finishTrim() error {
	l.flushMu.Lock()
	l.filesMu.Lock()
	l.mu.Lock()
	n := findSegment(l.segments, l.planned.start)
	trimmed := l.segments[:n]
	l.segments = slices.Clone(l.segments[n:])
	l.beginLocked(l.planned)
	if base := l.segments[0].base; l.synced.segment < base {
		l.synced = startOfSegment(base)
	}
	l.epochs, l.losses = l.epochs.from(l.segments[0].base-1), l.losses.within(l.start, l.appended.offset)
	l.arrivals = l.arrivals.within(l.start, l.appended.offset)
	l.giveUpUnreplayedLocked()
	l.countBytesLocked()
	l.mu.Unlock()
	l.filesMu.Unlock()
	l.flushMu.Unlock() // Deleting large files is slow.

	l.store.journal.barrier() // A commit may still be reading them.
	// These need no sync: should they return, recovery deletes them again.
	err := l.removeSegments(trimmed)
	l.filesMu.RLock()
	l.freeHead()
	l.filesMu.RUnlock()

	l.flushMu.Lock()
	defer l.flushMu.Unlock()
	l.keepProducersBefore(l.head.offset) // There may have been no room before.
	return err
}
