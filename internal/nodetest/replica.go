package nodetest

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/storage"
)

// A Replica is one node's segment files of a partition, seen without package
// storage's help. The node may be running.
type Replica struct {
	fs  storage.FS
	dir string
}

// ReplicaIn returns the replica of a log in a data folder.
func ReplicaIn(fsys storage.FS, dataDir string, log storage.LogID) Replica {
	return Replica{fsys, filepath.Join(dataDir, "logs", log.String())}
}

// A Stored is a batch, and where it lies.
type Stored struct {
	batch.Batch
	path     string
	position int
}

// Batches returns the replica's batches from offset 0 on, up to the first that is
// damaged, incomplete or out of place, and then says why.
func (r Replica) Batches() (batches []Stored, err error) {
	entries, err := r.fs.List(r.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil // a log has no folder until its first append
	}
	next := int64(0)
	for _, entry := range entries {
		if filepath.Ext(entry.Name) != ".log" {
			continue
		}
		path := filepath.Join(r.dir, entry.Name)
		data, err := storage.ReadFile(r.fs, path)
		if err != nil {
			return batches, err
		}
		for position := 0; position < len(data); {
			b, _, err := batch.Cut(data[position:])
			if err == nil {
				err = b.Verify()
			}
			if err == nil && b.BaseOffset() != next {
				err = fmt.Errorf("a batch begins at offset %d, not at %d", b.BaseOffset(), next)
			}
			if err != nil {
				return batches, fmt.Errorf("%s at byte %d: %w", path, position, err)
			}
			batches = append(batches, Stored{b, path, position})
			position, next = position+len(b), b.NextOffset()
		}
	}
	return batches, err
}

// Flip durably inverts the lowest bit of one of a batch's bytes.
func (r Replica) Flip(s Stored, index int) error {
	return r.edit(s.path, func(file storage.File) error {
		_, err := file.WriteAt([]byte{s.Batch[index] ^ 1}, int64(s.position+index))
		return err
	})
}

// CutAt durably removes a batch, and all that follows it in its file.
func (r Replica) CutAt(s Stored) error {
	return r.edit(s.path, func(file storage.File) error { return file.Truncate(int64(s.position)) })
}

func (r Replica) edit(path string, change func(storage.File) error) error {
	file, err := r.fs.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(change(file), file.Sync(), file.Close())
}
