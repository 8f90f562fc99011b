package storage

import (
	"errors"
	"io"
	"io/fs"
	"path/filepath"
)

// rewrite writes what a file shows between two places over itself, for a sync to
// follow: after a failed one, the page cache shows bytes that it will never write.
func rewrite(file File, from, to int64) error {
	_, err := io.Copy(io.NewOffsetWriter(file, from), io.NewSectionReader(file, from, to-from))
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
