package storage

import (
	"fmt"
	"slices"
)

// RemoveTopic closes and deletes all the logs of some topics, in whatever state they
// are, with one save of the catalog. If it fails or is interrupted, call it again.
func (s *Store) RemoveTopic(topics ...uint64) error {
	doomed := setOf(topics)
	return s.remove(func(id LogID) bool { return doomed[id.Topic] })
}

// RemoveLog is like [Store.RemoveTopic] for single logs. Opening one afterwards
// gives an empty log.
func (s *Store) RemoveLog(logs ...LogID) error {
	doomed := setOf(logs)
	return s.remove(func(id LogID) bool { return doomed[id] })
}

func setOf[T comparable](members []T) map[T]bool {
	set := make(map[T]bool, len(members))
	for _, member := range members {
		set[member] = true
	}
	return set
}

func (s *Store) remove(doomed func(LogID) bool) error {
	var closed []*Log
	defer func() { notify(closed) }()
	s.logsMu.Lock()
	defer s.logsMu.Unlock()
	if s.closed {
		return ErrClosed
	}
	ids := s.findLogs(doomed)
	if len(ids) == 0 {
		return nil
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
	s.strays = slices.DeleteFunc(s.strays, doomed)
	return nil
}

// findLogs returns the matching logs of which there is any trace.
func (s *Store) findLogs(match func(LogID) bool) []LogID {
	all := slices.Concat(s.catalog.list(), sortedIDs(s.unusable), s.strays)
	return sortedIDs(setOf(slices.DeleteFunc(all, func(id LogID) bool { return !match(id) })))
}

// straysAmong returns the logs that have a folder, but are not in the catalog.
func straysAmong(files []DirEntry, listed []LogID) (strays []LogID) {
	known := setOf(listed)
	for _, file := range files {
		if id, ok := parseLogID(file.Name); ok && !known[id] {
			strays = append(strays, id)
		}
	}
	return strays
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
