package storage_test

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/leatstream/leat/storage"
)

// doom flushes a log and has the catalog record its end, so that damage to it
// cannot pass for a torn tail.
func (s *simulation) doom(m *modelLog) {
	if m.log != nil && m.maybeStart == m.start && s.succeeded("checkpoint", s.store.Checkpoint()) {
		m.doomed = m.log.Err() == nil
	}
}

// damage spoils some of a doomed log's files, while no process runs.
func (s *simulation) damage(m *modelLog) {
	if !m.doomed {
		return
	}
	m.doomed, m.damaged = false, true
	dir := filepath.Join(storeDir, m.id.String())
	files, err := s.disk.List(dir)
	if err != nil {
		return // It has never had a batch.
	}
	for _, file := range files {
		path, at := filepath.Join(dir, file.Name), s.random.IntN(int(file.Size)+1)
		how := pick(s, "keep", "keep", "keep", "flip", "flip", "zero", "cut", "remove")
		if !strings.HasSuffix(path, ".log") {
			how = pick(s, "keep", "keep", "remove")
		}
		s.note("%s %s at %d", how, path, at)
		switch {
		case how == "remove":
			err = errors.Join(err, s.disk.RemoveAll(path))
		case how == "flip" && at < int(file.Size):
			err = errors.Join(err, s.disk.Edit(path, flip(at)))
		case how == "zero":
			err = errors.Join(err, s.disk.Edit(path, func(data []byte) []byte {
				clear(data[at:min(at+512, len(data))])
				return data
			}))
		case how == "cut":
			err = errors.Join(err, s.disk.Edit(path, cutOff(at)))
		}
	}
	if err = errors.Join(err, s.disk.SyncDir(dir)); s.random.IntN(8) == 0 {
		s.note("remove %s", dir)
		err = errors.Join(err, s.disk.RemoveAll(dir), s.disk.SyncDir(storeDir))
	}
	if err != nil {
		s.fail("damage %v: %w", m.id, err)
	}
}

// repair gives a log some of what it has lost. Once it knows of no more damage
// and a scrub finds none, it must stay whole.
func (s *simulation) repair(m *modelLog) {
	if m.log.Err() != nil {
		return
	}
	if m.log.Damage() != nil {
		s.succeeded(fmt.Sprint("repair ", m.id, lostIn(m.log)), repairOnce(m.log, m.batches, pick(s, 1, 3, 100)))
		m.cached = m.cached || m.log.Err() != nil && !s.disk.Halted()
	} else if s.succeeded(fmt.Sprint("scrub ", m.id), scrub(m.log)) {
		m.damaged = m.cached || m.log.Damage() != nil
	}
}

// compareDamaged checks that a batch is either right or reported as lost.
func (s *simulation) compareDamaged(m *modelLog) {
	if len(m.batches) == 0 {
		return
	}
	for _, want := range slices.Backward(m.batches[s.random.IntN(len(m.batches)):]) {
		from := max(want.BaseOffset(), m.start)
		got, err := m.log.Read(from, want.NextOffset(), 1, allocate)
		reported := errors.Is(err, storage.ErrCorrupt) && m.log.Damage() != nil
		if from < want.NextOffset() && !reported && !bytes.Equal(got, want) {
			s.fail("offset %d of %v gave %d wrong bytes, and %v", from, m.id, len(got), err)
		}
	}
}
