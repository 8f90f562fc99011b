package storage

import (
	"fmt"
	"slices"
)

// Compaction says how far a log has been compacted, by itself or by the replicas
// that it has copied from. Dropped ≤ Clean ≤ Reach.
type Compaction struct {
	// Dropped is past every tombstone that has been dropped.
	Dropped int64
	// Clean is an offset below which no record replaces one that the log still has.
	Clean int64
	// Reach is past every record that was removed, and every record that replaced one.
	Reach int64
}

// Overtakes reports whether a reader who is at an offset may hold a value whose
// tombstone it will never see. Its horizon is the least Clean that it has read under.
func (c Compaction) Overtakes(offset, horizon int64) bool { return max(offset, horizon) < c.Dropped }

// Below is what holds of a log that has only the offsets below end.
func (c Compaction) Below(end int64) Compaction {
	return Compaction{Dropped: min(c.Dropped, end), Clean: min(c.Clean, end), Reach: min(c.Reach, end)}
}

// JoinedBy is what holds of a log once it has batches of another from an offset on.
func (c Compaction) JoinedBy(other Compaction, from int64) Compaction {
	c.Clean = min(c.Clean, max(other.Clean, from))
	if from < other.Dropped {
		c.Dropped = max(c.Dropped, other.Dropped)
	}
	if from < other.Reach {
		c.Reach = max(c.Reach, other.Reach)
	}
	return c
}

// compactionState is what the catalog knows of a log's compaction.
type compactionState struct {
	Compaction
	passedAt int64 // when the last pass ended, in Unix milliseconds
	cohorts  cohorts
}

func (s compactionState) with(c Compaction) compactionState {
	s.Compaction, s.cohorts = c, s.cohorts.below(c.Clean)
	return s
}

// encodeCompactions ends a catalog. One without compacted logs has no such part.
func (s *catalogState) encodeCompactions(e *encoder) {
	ids := slices.DeleteFunc(sortedIDs(s.logs), func(id LogID) bool { return s.logs[id].compaction.Reach == 0 })
	if len(ids) > 0 {
		e.count(len(ids))
	}
	for _, id := range ids {
		c := s.logs[id].compaction
		e.logID(id)
		e.ints(c.Dropped, c.Clean, c.Reach, c.passedAt)
		e.count(len(c.cohorts))
		for _, cohort := range c.cohorts {
			e.ints(cohort.end, cohort.since)
		}
	}
}

func (s *catalogState) decodeCompactions(d *decoder) {
	if len(d.rest) == 0 {
		return
	}
	for range d.count() {
		id := d.logID()
		log := s.logs[id]
		log.compaction = compactionState{
			Compaction: Compaction{Dropped: d.int(), Clean: d.int(), Reach: d.int()},
			passedAt:   d.int(),
			cohorts:    decodeList(d, func(d *decoder) cohort { return cohort{d.int(), d.int()} }),
		}
		s.logs[id] = log
	}
}

// Compaction says how far the log has been compacted. It reaches past the end of
// a log that is still being filled from a compacted one.
func (l *Log) Compaction() Compaction { return l.compactionState().Compaction }

func (l *Log) compactionState() compactionState {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.compaction
}

// recordCompaction durably changes the state. The caller holds flushMu.
func (l *Log) recordCompaction(state compactionState) error {
	l.mu.Lock()
	err := l.err
	if err == nil {
		l.compaction = state
	}
	l.mu.Unlock()
	if err != nil {
		return err
	}
	l.store.catalog.update(func(catalog *catalogState) {
		log := catalog.lookUp(l.id)
		log.compaction = state
		catalog.logs[l.id] = log
	})
	return l.store.catalog.save()
}

// Inherit prepares the log for batches that were read, at its end, from a log so
// compacted. After an [ErrOvertaken] it has to be emptied before it can take them.
func (l *Log) Inherit(source Compaction) error {
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	ends := l.Offsets()
	end, empty := ends.Appended, ends.Appended == ends.Start
	if !empty && source.Overtakes(end, l.Compaction().Clean) {
		return fmt.Errorf("%w: this log ends at %d, and the other has dropped tombstones up to %d", ErrOvertaken, end, source.Dropped-1)
	}
	return l.changeCompaction(func(own compactionState) compactionState {
		if !empty {
			own.Dropped = min(own.Dropped, end) // The rest is the source's to tell.
			return own.with(own.JoinedBy(source, end))
		}
		fresh := compactionState{Compaction: source}
		if source.Clean > end {
			fresh.cohorts = cohorts{{end: source.Clean, since: l.store.opts.Now().UnixMilli()}}
		}
		return fresh
	})
}

// disinherit is for a log that was forced to lead while it was being filled, so
// that the offsets past its end get other records. The caller holds writeMu.
func (l *Log) disinherit() error {
	end := l.Offsets().Appended
	return l.changeCompaction(func(own compactionState) compactionState { return own.with(own.Below(end)) })
}

// changeCompaction costs nothing unless change moves an offset. The caller holds writeMu.
func (l *Log) changeCompaction(change func(compactionState) compactionState) error {
	if own := l.compactionState(); !l.inheritanceUnsaved && change(own).Compaction == own.Compaction {
		return nil
	}
	l.flushMu.Lock()
	defer l.flushMu.Unlock()
	err := l.recordCompaction(change(l.compactionState()))
	l.inheritanceUnsaved = err != nil
	return err
}
