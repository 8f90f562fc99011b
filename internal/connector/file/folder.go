package file

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"github.com/leatstream/leat/internal/connector"
)

// An identity stays with a file when it is renamed. The device is 0 if it is the folder's,
// whose number may change at a reboot.
type identity struct{ Device, Inode uint64 }

// A stamp changes when a file does.
type stamp struct{ size, modified, changed int64 }

func stampOf(info fs.FileInfo) stamp {
	return stamp{info.Size(), info.ModTime().UnixNano(), changeTime(info)}
}

// An entry is a regular file, as it was listed.
type entry struct {
	name string
	id   identity
	stamp
}

// A folder gives regular files, and none from outside itself.
type folder struct {
	*os.Root
	device uint64
}

func openFolder(files connector.Files, path string) (folder, error) {
	root, name, err := files.Open(path)
	if err != nil {
		return folder{}, err
	}
	defer root.Close()
	info, err := root.Stat(name)
	if err != nil {
		return folder{}, connector.ExplainPath(path, err)
	} else if !info.IsDir() {
		return folder{}, connector.Lasting(fmt.Errorf(`%q is not a folder; give a file's folder as "path" and its name as "pattern"`, path))
	}
	inner, err := root.OpenRoot(name)
	return folder{inner, folder{}.identify(info).Device}, connector.ExplainPath(path, err)
}

func (f folder) identify(info fs.FileInfo) identity {
	stat := info.Sys().(*syscall.Stat_t)
	id := identity{uint64(stat.Dev), stat.Ino} //nolint:unconvert // its type differs by platform
	if id.Device == f.device {
		id.Device = 0
	}
	return id
}

// list returns the wanted regular files, and the wanted names of what is neither that nor a folder.
func (f folder) list(wanted func(name string) bool) (entries []entry, others []string, err error) {
	dir, err := f.Open(".")
	if err != nil {
		return nil, nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	entries = make([]entry, 0, len(names))
	for _, name := range names {
		if !wanted(name) {
			continue
		}
		switch info, err := f.Stat(name); {
		case err == nil && info.Mode().IsRegular():
			entries = append(entries, entry{name, f.identify(info), stampOf(info)})
		case errors.Is(err, fs.ErrNotExist), err == nil && info.IsDir():
		default:
			others = append(others, name)
		}
	}
	return entries, others, err
}

// open returns fs.ErrNotExist if the name has gone to another file since it was listed.
func (f folder) open(e entry) (*os.File, error) {
	file, err := f.OpenFile(e.name, os.O_RDONLY|neverWait, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || f.identify(info) != e.id {
		file.Close()
		return nil, fs.ErrNotExist
	}
	return file, nil
}

// neverWait is for opening a name that a FIFO or a terminal may just have taken.
const neverWait = syscall.O_NONBLOCK | syscall.O_NOCTTY

func syncFolder(open func(string) (*os.File, error), name string) error {
	dir, err := open(name)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}
