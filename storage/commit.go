package storage

import (
	"errors"
	"slices"
)

const (
	// maxJournalledBytes is the most of one log that a commit copies into the
	// journal. Beyond it, syncing the segment costs less than writing twice.
	maxJournalledBytes = 64 << 10
	// maxFrameBytes is where a commit leaves the remaining logs to the next.
	maxFrameBytes = 4 << 20
)

// commit journals what is new in logs, with one write and one sync.
func (s *Store) commit(logs []*Log) {
	defer notify(logs)
	s.journal.mu.Lock()
	defer s.journal.mu.Unlock()
	owners, entries := s.gatherLocked(logs)
	if len(entries) == 0 {
		return
	}
	err := s.journal.appendLocked(entries)
	for i, l := range owners {
		switch {
		case err == nil:
			l.committed(entries[i].end)
		case errors.Is(err, errNoJournalRoom):
			l.requestFlush()
		default:
			_ = l.fail(err) // Its waiters hear of it from Err.
		}
	}
	if s.journal.wantsCheckpointLocked() {
		s.requestCheckpoint()
	}
}

// gatherLocked returns the entries of the next frame, and whose they are.
func (s *Store) gatherLocked(logs []*Log) (owners []*Log, entries []journalEntry) {
	owners, entries = make([]*Log, 0, len(logs)), make([]journalEntry, 0, len(logs))
	buf := s.commitBuf[:0]
	for _, l := range logs {
		if len(buf) >= maxFrameBytes {
			s.commits.add(l)
			continue
		}
		entry, from, size := l.uncommitted()
		if size > 0 {
			// Reading back from the page cache spares each log a buffer.
			buf = slices.Grow(buf, size)[:len(buf)+size]
			entry.data = buf[len(buf)-size:]
			if got, err := l.readSegment(from, entry.data, entry.end.bytes-int64(size)); err != nil || len(got) < size {
				l.requestFlush()
				continue
			}
		}
		if from != nil {
			owners, entries = append(owners, l), append(entries, entry)
		}
	}
	s.commitBuf = buf
	return owners, entries
}

// uncommitted returns the log's next journal entry, with the segment that holds
// its data and their size. The segment is nil if there is nothing to journal.
func (l *Log) uncommitted() (entry journalEntry, from *segment, size int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	end := l.appended
	if l.needsFlushLocked() {
		end = l.synced
	}
	if l.err != nil || end.offset <= l.recorded {
		return journalEntry{}, nil, 0
	}
	if end.offset > l.synced.offset {
		size = int(end.bytes - l.synced.bytes)
	}
	return journalEntry{log: l.id, end: end, epochs: l.epochs.below(end.offset).from(l.recorded)}, l.activeLocked(), size
}

// committed notes that the journal vouches for the log up to end.
func (l *Log) committed(end position) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.recorded = max(l.recorded, end.offset)
	l.advanceLocked(end)
}
