package storage

import (
	"errors"
	"io"
	"io/fs"
	"path/filepath"
)

// FS is all that storage asks of a file system. Nothing is durable until it has
// been synced: a file's bytes by [File.Sync], and its name by SyncDir.
type FS interface {
	// Open opens an existing file for reading and writing.
	Open(path string) (File, error)
	// Create is like Open, but makes an empty file if there is none.
	Create(path string) (File, error)
	// Mkdir makes one folder, or returns [fs.ErrExist].
	Mkdir(path string) error
	// Rename replaces one file by another in the same folder, atomically.
	Rename(from, to string) error
	// RemoveAll removes a file or a whole folder, if it exists.
	RemoveAll(path string) error
	// List returns what a folder holds, sorted by name.
	List(dir string) ([]DirEntry, error)
	// SyncDir makes the names in a folder durable.
	SyncDir(dir string) error
	// Space returns the free and total bytes of the disk that holds dir.
	Space(dir string) (free, total int64, err error)
}

// A File is an open file of an [FS]. It is safe for concurrent use.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	// Size returns the file's length in bytes.
	Size() (int64, error)
	// Truncate sets the file's length.
	Truncate(size int64) error
	// Discard frees the disk of the file's first bytes, which may then read as
	// zeros. The rest stay where they are.
	Discard(bytes int64) error
	// Expect says that a range is about to be written. It may take up disk, but
	// changes neither the file's length nor its contents.
	Expect(at, bytes int64)
	// Sync makes durable what was written before it began.
	Sync() error
}

// A DirEntry is a file or folder, as [FS.List] found it.
type DirEntry struct {
	Name string
	Size int64
}

// ReadFile returns a file's contents, or [fs.ErrNotExist].
func ReadFile(fsys FS, path string) ([]byte, error) {
	file, err := fsys.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	size, err := file.Size()
	if err != nil {
		return nil, err
	}
	return readUpTo(file, make([]byte, size), 0)
}

// WriteFile replaces a file durably. A crash leaves the old contents or the new.
func WriteFile(fsys FS, path string, data []byte) error {
	draft := path + ".tmp"
	if err := fsys.RemoveAll(draft); err != nil {
		return err
	}
	if err := overwriteAndSync(fsys, draft, data); err != nil {
		return err
	}
	if err := fsys.Rename(draft, path); err != nil {
		return err
	}
	return fsys.SyncDir(filepath.Dir(path))
}

// MakeDir durably makes a folder and its parents, unless they exist.
func MakeDir(fsys FS, path string) error {
	path = filepath.Clean(path)
	parent := filepath.Dir(path)
	err := fsys.Mkdir(path)
	if errors.Is(err, fs.ErrNotExist) && parent != path {
		if err := MakeDir(fsys, parent); err != nil {
			return err
		}
		err = fsys.Mkdir(path)
	}
	existed := errors.Is(err, fs.ErrExist)
	if err != nil && !existed {
		return err
	}
	// Whoever made an existing folder may have died before syncing its name.
	err = fsys.SyncDir(parent)
	if existed && errors.Is(err, fs.ErrPermission) {
		return nil
	}
	return err
}

// createInFolder is FS.Create, but makes the file's folder too if need be.
func createInFolder(fsys FS, path string) (File, error) {
	file, err := fsys.Create(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	if err := fsys.Mkdir(filepath.Dir(path)); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return fsys.Create(path)
}

// overwrite writes data over the start of a file. Unlike WriteFile it needs no
// free space unless the file grows, and a crash can tear it.
func overwrite(fsys FS, path string, data []byte) error {
	file, err := fsys.Create(path)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(data, 0)
	return errors.Join(err, file.Close())
}

func overwriteAndSync(fsys FS, path string, data []byte) error {
	file, err := fsys.Create(path)
	if err != nil {
		return err
	}
	if _, err = file.WriteAt(data, 0); err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// readUpTo fills buf, or as much of it as there is before the end of the file.
func readUpTo(file File, buf []byte, at int64) ([]byte, error) {
	n, err := file.ReadAt(buf, at)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return buf[:n], err
}

// copyToFile makes a new file of all that from has, and syncs it.
func copyToFile(fsys FS, path string, from io.Reader) error {
	if err := fsys.RemoveAll(path); err != nil {
		return err
	}
	file, err := fsys.Create(path)
	if err != nil {
		return err
	}
	if _, err = io.Copy(io.NewOffsetWriter(file, 0), from); err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// rewrite writes what a file shows between two places over itself, for a sync to
// follow: after a failed one, the page cache shows bytes that it will never write.
func rewrite(file File, from, to int64) error {
	_, err := io.Copy(io.NewOffsetWriter(file, from), io.NewSectionReader(file, from, to-from))
	return err
}
