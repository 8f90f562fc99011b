package storage

import "fmt"

// checkpointBytes is how much may be appended between checkpoints, even if none
// of it is journalled. It bounds what a start has to scan after a crash.
const checkpointBytes = 256 << 20

const checkpointFailed = "a checkpoint failed"

// Checkpoint flushes every log and empties the journal. The store does this by
// itself as often as it needs to. A log that fails to flush goes offline, which
// is not an error here.
func (s *Store) Checkpoint() error {
	defer func() { notify(s.openLogs()) }()
	s.checkpointMu.Lock()
	defer s.checkpointMu.Unlock()
	s.logsMu.RLock()
	defer s.logsMu.RUnlock()
	if s.closed {
		return ErrClosed
	}
	return s.checkpointLocked(true)
}

func (s *Store) requestCheckpoint() { s.checkpoints.add(struct{}{}) }

// noteAppend asks for a checkpoint if one is due after an append.
func (s *Store) noteAppend(size int64, pinnedFile bool) {
	if s.sinceCheckpoint.Add(size) >= checkpointBytes || pinnedFile && s.files.crowded() {
		s.requestCheckpoint()
	}
}

func (s *Store) checkpointJob() {
	// Requests go on arriving until the checkpoint that they ask for has begun.
	s.journal.mu.Lock()
	wanted := s.journal.wantsCheckpointLocked()
	s.journal.mu.Unlock()
	if !wanted && !s.files.crowded() && s.sinceCheckpoint.Load() < checkpointBytes {
		return
	}
	if err := s.Checkpoint(); err != nil {
		s.warner.warn(checkpointFailed, err)
	}
}

// checkpointLocked retires the journal's active file, flushes the logs, saves
// the catalog, and only then lets go of the files that nothing needs. Unless the
// store is going on, it leaves the journal without an active file.
func (s *Store) checkpointLocked(goingOn bool) error {
	var next *journalFile
	if goingOn {
		var err error
		if next, err = s.journal.prepare(); err != nil {
			// Logs can sync without a journal, and the next checkpoint may find a spare.
			s.warner.warn("could not start a journal file", err)
		}
	}
	firstFrame := s.journal.switchTo(next)
	s.sinceCheckpoint.Store(0)

	logs := s.openLogs()
	s.scheduler.forEach(len(logs), func(i int) error { return logs[i].flush(cacheLagAtCheckpoint) })
	unflushed := sortedIDs(s.unusable)
	for _, l := range logs {
		if l.wentOffline() {
			unflushed = append(unflushed, l.id)
		}
	}

	needed, free := s.journal.sortOut(next, unflushed)
	s.catalog.update(func(state *catalogState) {
		state.checkpoint, state.journals = firstFrame, needed
		state.nextFrame = max(state.nextFrame, firstFrame)
	})
	if err := s.catalog.save(); err != nil {
		return fmt.Errorf("checkpoint: %w", err)
	}
	return s.journal.recycle(free, goingOn)
}
