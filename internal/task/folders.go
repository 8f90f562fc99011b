package task

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
)

func (s *Supervisor) folder(id uint64) string {
	return filepath.Join(s.cfg.Dir, strconv.FormatUint(id, 16))
}

// folders returns the IDs of the tasks that have a state folder here.
func (s *Supervisor) folders() (ids []uint64) {
	entries, _ := os.ReadDir(s.cfg.Dir) // there may be none, and a task that cannot make its own says so
	for _, entry := range entries {
		if id, err := strconv.ParseUint(entry.Name(), 16, 64); err == nil && entry.Name() == filepath.Base(s.folder(id)) {
			ids = append(ids, id)
		}
	}
	return ids
}

func (s *Supervisor) removeFolders(ids []uint64) (err error) {
	for _, id := range ids {
		err = errors.Join(err, os.RemoveAll(s.folder(id)))
	}
	return err
}
