package file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/config"
	"github.com/leatstream/leat/internal/connector"
)

// Sink appends records to a file, one to a line.
type Sink struct {
	onItsNode
	path       string
	format     connector.LineFormat
	rotateSize int // 0 for never
}

// NewSink returns a sink with the default settings.
func NewSink(connector.Origin) connector.Settings { return &Sink{} }

// Shape implements [connector.Settings].
func (s *Sink) Shape() config.Shape {
	return withPath(&s.path, config.Keys{
		"format":      config.Either(&s.format.JSON, "jsonl", "lines"),
		"rotate-size": config.Size(&s.rotateSize),
	})
}

// Write implements [connector.Sink].
func (s *Sink) Write(ctx context.Context, env *connector.Env, in connector.Inlet) error {
	root, name, err := env.Files.Open(s.path)
	if err != nil {
		return err
	}
	defer root.Close()
	w := &writer{Sink: s, env: env, root: root, name: name}
	if _, err := w.append(nil); err != nil { // so that a bad path shows before there are records
		return err
	}
	env.Working()
	for {
		records, err := in.Next(ctx)
		for err == nil && len(records) > 0 {
			var count int
			if count, err = w.append(records); count > 0 {
				in.Confirm(count)
			} else if err == nil {
				count, err = 1, in.Refuse(ctx, connector.ErrLineBreak)
			}
			records = records[count:]
		}
		if err != nil {
			return err
		}
	}
}

// A writer is a running sink. It opens its file for each batch, and so follows any rotation.
type writer struct {
	*Sink
	env  *connector.Env
	root *os.Root
	name string
	// named is the latest file whose name is known to be durable.
	named fs.FileInfo
}

// append makes some of the records durable, and returns how many: none if the first does not fit on a line.
func (w *writer) append(records []client.Record) (count int, err error) {
	file, info, err := w.open()
	if err != nil {
		return 0, err
	}
	defer file.Close()
	if err := w.endLine(file, info.Size()); err != nil {
		return 0, err
	}
	if w.rotateSize > 0 && len(records) > 0 {
		if info.Size() >= int64(w.rotateSize) {
			if err := w.root.Rename(w.name, w.name+time.Now().UTC().Format(".20060102T150405.000000000Z")); err != nil {
				return 0, connector.ExplainPath(w.path, err)
			}
			return w.append(records)
		}
		records = filling(records, int64(w.rotateSize)-info.Size())
	}
	if count, err = w.format.Write(file, records); err != nil {
		// A full disk must not leave half a record.
		if now, _ := file.Stat(); now != nil && now.Size() > info.Size() {
			_ = file.Truncate(info.Size()) // else endLine sets it apart
		}
		return 0, err
	}
	if err := file.Sync(); err != nil {
		return 0, err
	}
	if info.Size() == 0 || !os.SameFile(info, w.named) {
		if err := syncFolder(w.root.Open, filepath.Dir(w.name)); err != nil {
			return 0, err
		}
		w.named = info
	}
	return count, nil
}

// filling returns the fewest records whose values, as lines, fill some room.
func filling(records []client.Record, room int64) []client.Record {
	for i := range records {
		if room -= int64(len(records[i].Value)) + 1; room <= 0 {
			return records[:i+1]
		}
	}
	return records
}

func (w *writer) open() (*os.File, fs.FileInfo, error) {
	info, err := w.root.Stat(w.name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = w.makeFolder(filepath.Dir(w.name))
	case err != nil:
	case !info.Mode().IsRegular():
		return nil, nil, connector.Lasting(fmt.Errorf("%q is not a regular file", w.path))
	case info.Mode()&0o111 != 0 && w.isScript():
		return nil, nil, connector.Lasting(fmt.Errorf("%q is an executable script, which records must not become part of", w.path))
	}
	if err != nil {
		return nil, nil, connector.ExplainPath(w.path, err)
	}
	file, err := w.root.OpenFile(w.name, os.O_RDWR|os.O_APPEND|os.O_CREATE|neverWait, 0o640)
	if err != nil {
		return nil, nil, connector.ExplainPath(w.path, err)
	}
	if info, err = file.Stat(); err != nil {
		file.Close()
	}
	return file, info, err
}

// isScript tells an executable from a file on a disk that marks them all so.
func (w *writer) isScript() bool {
	file, err := w.root.OpenFile(w.name, os.O_RDONLY|neverWait, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	var start [2]byte
	_, err = io.ReadFull(file, start[:])
	return err == nil && string(start[:]) == "#!"
}

// makeFolder is MkdirAll, but durable.
func (w *writer) makeFolder(name string) error {
	if _, err := w.root.Stat(name); !errors.Is(err, fs.ErrNotExist) || name == "." {
		return err
	}
	if err := w.makeFolder(filepath.Dir(name)); err != nil {
		return err
	}
	if err := w.root.MkdirAll(name, 0o750); err != nil {
		return err
	}
	return syncFolder(w.root.Open, filepath.Dir(name))
}

// endLine ends a line that a crash has torn. It is kept, since it may be someone else's.
func (w *writer) endLine(file *os.File, size int64) error {
	var last [1]byte
	if size == 0 {
		return nil
	} else if _, err := file.ReadAt(last[:], size-1); err != nil || last[0] == '\n' {
		return err
	}
	w.env.Log.Warn("the file's last line had no end, and was given one", "file", w.path)
	_, err := file.WriteString("\n")
	return err
}
