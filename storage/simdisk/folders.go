package simdisk

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/leatstream/leat/storage"
)

func (m *machine) find(path string) (*node, error) {
	n := m.root
	for name := range strings.SplitSeq(filepath.Join("/", path), "/") {
		if name == "" {
			continue
		}
		if n = n.children[name]; n == nil {
			return nil, fs.ErrNotExist
		}
	}
	return n, nil
}

func (m *machine) findFile(path string) (*node, error) {
	n, err := m.find(path)
	if err == nil && n.isFolder() {
		return nil, syscall.EISDIR
	}
	return n, err
}

func (m *machine) findFolder(path string) (*node, error) {
	n, err := m.find(path)
	if err == nil && !n.isFolder() {
		return nil, syscall.ENOTDIR
	}
	return n, err
}

// add puts n at path, unless something is there.
func (m *machine) add(path string, n *node) error {
	if _, err := m.find(path); err == nil {
		return fs.ErrExist
	}
	parent, err := m.findFolder(filepath.Dir(path))
	if err == nil {
		parent.change(change{filepath.Base(path): n})
	}
	return err
}

// free gives back the space of a node, if there is one, that is losing its name.
func (m *machine) free(n *node) {
	if n != nil {
		m.used -= n.ownBytes()
		n.removed = true
	}
}

// Open implements [storage.FS].
func (d *Disk) Open(path string) (storage.File, error) { return d.open(Open, path) }

// Create implements [storage.FS].
func (d *Disk) Create(path string) (storage.File, error) { return d.open(Create, path) }

func (d *Disk) open(kind Kind, path string) (opened storage.File, err error) {
	err = d.do(kind, path, func() error {
		if kind == Create {
			if err := d.add(path, newFile()); err != nil && !errors.Is(err, fs.ErrExist) {
				return err
			}
		}
		n, err := d.findFile(path)
		if err == nil {
			opened = &file{disk: d, path: path, node: n}
			d.openFiles++
		}
		return err
	})
	return opened, err
}

// Mkdir implements [storage.FS].
func (d *Disk) Mkdir(path string) error {
	return d.do(Mkdir, path, func() error { return d.add(filepath.Clean(path), newFolder()) })
}

// Rename implements [storage.FS].
func (d *Disk) Rename(from, to string) error {
	return d.do(Rename, from, func() error {
		n, err := d.findFile(from)
		if err != nil || from == to {
			return err
		}
		if filepath.Dir(from) != filepath.Dir(to) {
			return syscall.EXDEV
		}
		parent, err := d.findFolder(filepath.Dir(to))
		if err == nil {
			d.free(parent.children[filepath.Base(to)])
			parent.change(change{filepath.Base(from): nil, filepath.Base(to): n})
		}
		return err
	})
}

// RemoveAll implements [storage.FS].
func (d *Disk) RemoveAll(path string) error {
	return d.do(Remove, path, func() error {
		path := filepath.Clean(path)
		if parent, err := d.findFolder(filepath.Dir(path)); err == nil {
			d.remove(parent, filepath.Base(path))
		}
		return nil
	})
}

// remove empties a folder first, so that a power cut can leave it half empty.
func (m *machine) remove(parent *node, name string) {
	n := parent.children[name]
	if n == nil {
		return
	}
	for _, child := range n.names() {
		m.remove(n, child)
	}
	m.free(n)
	parent.change(change{name: nil})
}

// List implements [storage.FS].
func (d *Disk) List(dir string) (entries []storage.DirEntry, err error) {
	err = d.do(List, dir, func() error {
		folder, err := d.findFolder(dir)
		if err != nil {
			return err
		}
		for _, name := range folder.names() {
			entries = append(entries, storage.DirEntry{Name: name, Size: int64(len(folder.children[name].data))})
		}
		return nil
	})
	return entries, err
}

// SyncDir implements [storage.FS].
func (d *Disk) SyncDir(dir string) error {
	return d.do(SyncDir, dir, func() error {
		folder, err := d.findFolder(dir)
		if err == nil {
			folder.syncFolder()
		}
		return err
	})
}

// Space implements [storage.FS].
func (d *Disk) Space(dir string) (free, total int64, err error) {
	err = d.do(Space, dir, func() error {
		free, total = d.freeBytes(), d.capacity
		return nil
	})
	return free, total, err
}

func (m *machine) freeBytes() int64 { return max(m.capacity-m.used, 0) }
