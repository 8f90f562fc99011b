package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/raft"
)

const (
	logFile         = "raft.db"
	snapshotsFolder = "snapshots" // raft's choice
	unfinished      = ".tmp"      // raft's too
	snapshotsKept   = 2
)

// openDisk opens the stores in the configured folder.
func openDisk(cfg Config, stop func(error)) (*backing, error) {
	path := filepath.Join(cfg.Dir, logFile)
	info, err := os.Stat(path)
	switch missing := errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0; {
	case missing && (cfg.Found || cfg.Join):
		err = createLog(cfg, path, stop)
	case missing:
		err = metadataLost(path)
	}
	if err != nil {
		return nil, err
	}
	// At every start, as the one that made these names may have died unsynced.
	if err := syncFolders(cfg.Dir, filepath.Dir(cfg.Dir)); err != nil {
		return nil, err
	}
	snapshots, err := openSnapshotFiles(cfg)
	if err != nil {
		return nil, err
	}
	db, err := openBolt(path)
	if err != nil {
		return nil, err
	}
	return &backing{
		log:       &checkedLog{LogStore: db, stable: db, name: path, stop: stop},
		snapshots: checkedSnapshots{snapshots, snapshots.dir, stop},
		close:     db.Close,
	}, nil
}

// createLog begins the log in a file of another name, so that a log is whole
// or absent, and so that all its writes can share one sync.
func createLog(cfg Config, path string, stop func(error)) error {
	if err := os.MkdirAll(cfg.Dir, 0o700); err != nil {
		return err
	}
	draft := path + unfinished
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	db, err := newBolt(draft, true)
	if err != nil {
		return err
	}
	err = begin(cfg, &checkedLog{LogStore: db, stable: db, name: draft, stop: stop})
	if err := errors.Join(err, db.Sync(), db.Close()); err != nil {
		return err
	}
	return os.Rename(draft, path)
}

func syncFolders(paths ...string) error {
	for _, path := range paths {
		folder, err := os.Open(path)
		if err != nil {
			return err
		}
		if err := errors.Join(folder.Sync(), folder.Close()); err != nil {
			return err
		}
	}
	return nil
}

// snapshotFiles is raft's file store, with the folder syncs that it leaves out.
type snapshotFiles struct {
	*raft.FileSnapshotStore
	dir string
}

// openSnapshotFiles also removes what a crash left unfinished, which raft never does.
func openSnapshotFiles(cfg Config) (snapshotFiles, error) {
	files, err := raft.NewFileSnapshotStoreWithLogger(cfg.Dir, snapshotsKept, raftLogger(cfg.Logger))
	if err != nil {
		return snapshotFiles{}, err
	}
	dir := filepath.Join(cfg.Dir, snapshotsFolder)
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), unfinished) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
		}
	}
	return snapshotFiles{files, dir}, err
}

func (f snapshotFiles) Create(version raft.SnapshotVersion, index, term uint64,
	members raft.Configuration, membersIndex uint64, transport raft.Transport,
) (raft.SnapshotSink, error) {
	sink, err := f.FileSnapshotStore.Create(version, index, term, members, membersIndex, transport)
	if err != nil {
		return nil, err
	}
	return fileSink{sink, f.dir}, nil
}

type fileSink struct {
	raft.SnapshotSink
	dir string
}

// Close makes every name on the way to the snapshot's files durable, before raft
// drops the entries that they replace.
func (s fileSink) Close() error {
	if err := s.SnapshotSink.Close(); err != nil {
		return err
	}
	return syncFolders(filepath.Join(s.dir, s.ID()), filepath.Dir(s.dir))
}
