package storage

import (
	"errors"
	"io/fs"
	"path/filepath"
)

// markName is a file in the folder of a log that is known to be damaged.
// Without it, a start would take a half refilled segment for whole.
const markName = "damaged"

// updateMark makes the log's folder say whether it is damaged.
func (l *Log) updateMark() error {
	fsys, path, damaged := l.store.opts.FS, filepath.Join(l.dir, markName), l.Damage() != nil
	if damaged == l.marked {
		return nil
	}
	if !damaged {
		l.marked = false
		return errors.Join(fsys.RemoveAll(filepath.Join(l.dir, copyName)), fsys.RemoveAll(path))
	}
	err := MakeDir(fsys, l.dir)
	if err == nil {
		l.named, err = true, WriteFile(fsys, path, nil)
	}
	l.marked = err == nil
	return err
}

// notePatch has the damage mark say where a patch is about to go. That needs no
// sync, as it matters only for as long as the page cache lasts.
func (l *Log) notePatch(p patch) error {
	e := newEncoder(nil)
	e.ints(p.at.segment, p.at.bytes, p.at.bytes+int64(len(p.data)))
	return overwrite(l.store.opts.FS, filepath.Join(l.dir, markName), e.seal(markTag))
}

// syncLastPatch keeps a start from trusting a patch that never reached the disk.
func (l *Log) syncLastPatch(segments []*segment) error {
	if !l.marked {
		return nil
	}
	data, err := ReadFile(l.store.opts.FS, filepath.Join(l.dir, markName))
	d := newDecoder(markTag, data)
	base, from, to := d.int(), d.int(), d.int()
	if i := findSegment(segments, base); d.done() && i >= 0 && segments[i].base == base {
		err = l.withFile(segments[i], func(file File) error { return errors.Join(rewrite(file, from, to), file.Sync()) })
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
