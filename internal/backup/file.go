package backup

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"
)

// syncEvery so many bytes keeps the disk busy during the copy, and not only after it.
const syncEvery = 8 << 20

// A file is a new file of a backup.
type file struct {
	os       *os.File
	contents Contents
	unsynced int
	syncing  errgroup.Group
}

// createFile never overwrites one.
func createFile(dir, name string) (*file, error) {
	created, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	f := &file{os: created}
	f.syncing.SetLimit(1)
	return f, nil
}

func (f *file) Write(data []byte) (int, error) {
	if f.unsynced >= syncEvery && f.syncing.TryGo(f.sync) {
		f.unsynced = 0
	}
	f.unsynced += len(data)
	return io.MultiWriter(f.os, &f.contents).Write(data)
}

func (f *file) sync() error {
	defer uncache(f.os)
	return f.os.Sync()
}

// empty discards what has been written.
func (f *file) empty() error {
	f.contents = Contents{}
	return f.os.Truncate(0)
}

// finish closes the file, and syncs it unless the writing has failed.
func (f *file) finish(failure error) error {
	err := cmp.Or(failure, f.syncing.Wait())
	if err == nil {
		err = f.sync()
	}
	return cmp.Or(err, f.os.Close())
}

// makeFolder takes one that exists only if it is empty.
func makeFolder(dir string) error {
	entries, err := os.ReadDir(dir)
	switch {
	case len(entries) > 0:
		return fmt.Errorf("%s is not empty, and a backup overwrites nothing: name a new folder", dir)
	case err == nil:
		return os.Chmod(dir, 0o700)
	case !errors.Is(err, fs.ErrNotExist):
		return err
	}
	return makeDurably(filepath.Clean(dir))
}

func makeDurably(dir string) error {
	parent := filepath.Dir(dir)
	if _, err := os.Stat(parent); errors.Is(err, fs.ErrNotExist) {
		if err := makeDurably(parent); err != nil {
			return err
		}
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	return syncFolder(parent)
}

func syncFolder(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return cmp.Or(folder.Sync(), folder.Close())
}

// seal writes the manifest, once the names of the other files are durable.
func seal(dir string, m *Manifest) error {
	const draft = manifestName + ".tmp"
	data, err := m.encode()
	if err != nil {
		return err
	}
	f, err := createFile(dir, draft)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err := cmp.Or(f.finish(err), syncFolder(dir)); err != nil {
		return err
	}
	if err := os.Rename(filepath.Join(dir, draft), filepath.Join(dir, manifestName)); err != nil {
		return err
	}
	return syncFolder(dir)
}
