package storage

import (
	"fmt"
	"slices"
)

// RemoveTopic closes and deletes all of a topic's logs, in whatever state they
// are. If it fails or is interrupted, call it again.
func (s *Store) RemoveTopic(topic uint64) error {
	return s.remove(func(id LogID) bool { return id.Topic == topic })
}

// RemoveLog is like [Store.RemoveTopic] for single logs. Opening one afterwards
// gives an empty log.
func (s *Store) RemoveLog(logs ...LogID) error {
	doomed := map[LogID]bool{}
	for _, id := range logs {
		doomed[id] = true
	}
	return s.remove(func(id LogID) bool { return doomed[id] })
}

func (s *Store) remove(doomed func(LogID) bool) error {
	var closed []*Log
	defer func() { notify(closed) }()
	s.logsMu.Lock()
	defer s.logsMu.Unlock()
	if s.closed {
		return ErrClosed
	}
	ids, err := s.findLogs(doomed)
	if err != nil || len(ids) == 0 {
		return err
	}
	for _, id := range ids {
		s.unusable[id] = fmt.Errorf("%w: the removal of log %v is unfinished", ErrClosed, id)
		s.mu.Lock()
		l := s.logs[id]
		delete(s.logs, id)
		s.mu.Unlock()
		if l != nil {
			l.close()
			closed = append(closed, l)
		}
	}
	if err := s.erase(ids); err != nil {
		return err
	}
	for _, id := range ids {
		delete(s.unusable, id)
	}
	return nil
}

// findLogs returns the matching logs of which there is any trace.
func (s *Store) findLogs(match func(LogID) bool) ([]LogID, error) {
	files, err := s.opts.FS.List(s.dir)
	if err != nil {
		return nil, err
	}
	found := map[LogID]bool{}
	for _, id := range slices.Concat(s.catalog.list(), sortedIDs(s.unusable)) {
		found[id] = true
	}
	for _, file := range files {
		if id, ok := parseLogID(file.Name); ok {
			found[id] = true
		}
	}
	return slices.DeleteFunc(sortedIDs(found), func(id LogID) bool { return !match(id) }), nil
}

// erase deletes closed logs. Their files go first, which makes room for the
// catalog, and leaves no files behind that a namesake could take for its own.
func (s *Store) erase(ids []LogID) error {
	nextFrame := s.journal.barrier()
	for _, id := range ids {
		if err := s.opts.FS.RemoveAll(s.logDir(id)); err != nil {
			return err
		}
	}
	if err := s.opts.FS.SyncDir(s.dir); err != nil {
		return err
	}
	s.catalog.update(func(state *catalogState) {
		state.nextFrame = max(state.nextFrame, nextFrame)
		for _, id := range ids {
			delete(state.logs, id)
		}
	})
	return s.catalog.save()
}
