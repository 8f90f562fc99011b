package storage

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
)

// replayJournal copies into the segments whatever only the journal holds, and
// brings the catalog up to date in memory. It runs before the store is shared.
func (s *Store) replayJournal(files []DirEntry) error {
	state := &s.catalog.state
	frames, err := s.readJournal(files)
	if err != nil {
		return err
	}
	frames, err = s.standInForLostFrames(frames)
	if err != nil {
		return err
	}
	pending := map[LogID][]journalEntry{}
	for _, f := range frames {
		for _, entry := range f.entries {
			if log := state.lookUp(entry.log); f.number >= log.replayFrom && entry.end.offset > log.end.offset {
				entry.unix = f.unix
				pending[entry.log] = append(pending[entry.log], entry)
			}
		}
		s.journal.nextFrame = max(s.journal.nextFrame, f.number+1)
	}
	// Skip the number that a torn frame may bear.
	s.journal.nextFrame++
	ids := sortedIDs(pending)
	for i, err := range s.scheduler.forEach(len(ids), func(i int) error { return s.replayLog(ids[i], pending[ids[i]]) }) {
		if id := ids[i]; err != nil {
			s.unusable[id] = fmt.Errorf("%w: replay the journal into %s: %v", ErrOffline, s.logDir(id), err)
			s.opts.Logger.Error("a log could not be recovered", "error", s.unusable[id])
		}
	}
	return nil
}

// readJournal retires every journal file, and returns their frames in order.
func (s *Store) readJournal(files []DirEntry) ([]frame, error) {
	var frames []frame
	missing := slices.Clone(s.catalog.state.journals)
	for _, entry := range files {
		number, ok := journalKind.parse(entry.Name)
		if !ok {
			continue
		}
		file := &journalFile{number: number, size: entry.Size, covers: map[LogID]bool{}}
		data, err := ReadFile(s.opts.FS, s.journal.path(file))
		if err != nil {
			return nil, err
		}
		found, broken := decodeFrames(data, s.journal.frameTag)
		if broken > 0 {
			s.opts.Logger.Warn("the journal has torn or damaged frames", "file", s.journal.path(file), "frames", broken)
		}
		for _, f := range found {
			for _, entry := range slices.Concat(f.echo, f.entries) {
				file.covers[entry.log] = true
			}
		}
		frames = append(frames, found...)
		missing = slices.DeleteFunc(missing, func(n int64) bool { return n == number })
		s.journal.retired = append(s.journal.retired, file)
		s.journal.nextFile = max(s.journal.nextFile, number+1)
	}
	// Or else each start that is interrupted would leave one more file.
	if n := len(s.journal.retired); n > 0 && s.journal.retired[n-1].size == 0 {
		s.journal.nextFile, s.journal.retired = s.journal.retired[n-1].number, s.journal.retired[:n-1]
	}
	slices.SortFunc(frames, func(a, b frame) int { return cmp.Compare(a.number, b.number) })
	if len(missing) > 0 {
		return frames, s.journalLoss(journalKind.name(missing[0]) + " is missing")
	}
	return frames, nil
}

// standInForLostFrames puts the echo of each damaged frame in its place. A log
// then either has the bytes in its segment, or knows which offsets it has lost.
func (s *Store) standInForLostFrames(frames []frame) ([]frame, error) {
	var all []frame
	var last int64
	for _, f := range frames {
		if f.previous > last {
			for i := range f.echo {
				f.echo[i].standsIn = true
			}
			all = append(all, frame{number: f.previous, entries: f.echo, unix: f.unix})
		}
		lost := func(number int64) bool { return number > last && number >= s.catalog.state.checkpoint }
		if lost(f.beforePrevious) {
			if err := s.journalLoss(fmt.Sprintf("several frames before frame %d are damaged", f.number)); err != nil {
				return nil, err
			}
		} else if lost(f.previous) {
			s.opts.Logger.Error("a synced journal frame is damaged", "folder", s.dir, "frame", f.previous)
		}
		all, last = append(all, f), f.number
	}
	return all, nil
}

// journalLoss reports damage that may have cost any log its latest records.
func (s *Store) journalLoss(what string) error {
	err := fmt.Errorf("%w: journal in %s: %s, so any log may have lost its latest records", ErrJournalLoss, s.dir, what)
	if !s.opts.AcceptJournalLoss {
		return err
	}
	s.opts.Logger.Error("accepting the loss of part of the journal", "error", err)
	return nil
}

// replayLog applies a log's entries, which are in order.
func (s *Store) replayLog(id LogID, entries []journalEntry) error {
	log := s.catalog.enrol(id)
	log.arrivals = slices.Clone(log.arrivals)
	for _, entry := range entries {
		log.end = entry.end
		if entry.unix != 0 {
			log.arrivals = log.arrivals.with(entry.end.offset, entry.unix)
		}
		for _, start := range entry.epochs {
			log.epochs = log.epochs.with(start.epoch, start.offset)
		}
	}
	for len(entries) > 0 {
		base := entries[0].end.segment
		n := slices.IndexFunc(entries, func(e journalEntry) bool { return e.end.segment != base })
		if n < 0 {
			n = len(entries)
		}
		if err := s.replaySegment(filepath.Join(s.logDir(id), segmentKind.name(base)), entries[:n]); err != nil {
			return err
		}
		entries = entries[n:]
	}
	if err := s.opts.FS.SyncDir(s.logDir(id)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	s.catalog.set(id, log)
	return nil
}

// replaySegment writes even bytes that seem to be there already: after a failed
// sync, the page cache shows bytes that it will never write.
func (s *Store) replaySegment(path string, entries []journalEntry) error {
	file, err := s.opts.FS.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		if !slices.ContainsFunc(entries, func(e journalEntry) bool { return len(e.data) > 0 }) {
			return nil // Opening the log reports the loss.
		}
		file, err = createInFolder(s.opts.FS, path)
	}
	if err != nil {
		return err
	}
	defer file.Close()
	last := entries[len(entries)-1]
	if size, err := file.Size(); err == nil && size < last.end.bytes && len(last.data) > 0 {
		s.opts.Logger.Warn("a segment's end was cut off; restoring it from the journal", "path", path, "bytes", last.end.bytes-size)
	}
	for _, entry := range entries {
		if entry.standsIn {
			err = rewrite(file, max(entry.end.bytes-maxJournalledBytes, 0), entry.end.bytes)
		} else {
			_, err = file.WriteAt(entry.data, entry.end.bytes-int64(len(entry.data)))
		}
		if err != nil {
			return err
		}
	}
	return file.Sync()
}
