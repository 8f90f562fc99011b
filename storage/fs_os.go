package storage

import (
	"errors"
	"io/fs"
	"math"
	"os"

	"golang.org/x/sys/unix"
)

// OS returns the operating system's file system. What it creates is private to
// the user.
func OS() FS { return osFS{} }

type osFS struct{}

func (osFS) Open(path string) (File, error)   { return openOSFile(path, os.O_RDWR) }
func (osFS) Create(path string) (File, error) { return openOSFile(path, os.O_RDWR|os.O_CREATE) }
func (osFS) Mkdir(path string) error          { return os.Mkdir(path, 0o700) }
func (osFS) Rename(from, to string) error     { return os.Rename(from, to) }
func (osFS) RemoveAll(path string) error      { return os.RemoveAll(path) }

func (osFS) List(dir string) ([]DirEntry, error) {
	found, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	entries := make([]DirEntry, 0, len(found))
	for _, entry := range found {
		info, err := entry.Info()
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		entries = append(entries, DirEntry{Name: entry.Name(), Size: info.Size()})
	}
	return entries, nil
}

func (osFS) SyncDir(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

func (osFS) Space(dir string) (free, total int64, err error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(dir, &stat); err != nil {
		return 0, 0, &fs.PathError{Op: "statfs", Path: dir, Err: err}
	}
	block := uint64(stat.Bsize)
	return int64(stat.Bavail * block), int64(stat.Blocks * block), nil
}

// ProcessFileLimit is how many files the process may have open. A store keeps a quarter at most.
func ProcessFileLimit() int {
	limit := unix.Rlimit{Cur: 1024}
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // It fails only on a bad argument.
	return int(min(limit.Cur, math.MaxInt32))
}

type osFile struct{ *os.File }

func openOSFile(path string, flag int) (File, error) {
	file, err := os.OpenFile(path, flag, 0o600)
	if err != nil {
		return nil, err
	}
	return osFile{file}, nil
}

func (f osFile) Size() (int64, error) {
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}
