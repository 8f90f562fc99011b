package node

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/leatstream/leat/storage"
)

// What a data folder holds.
const (
	lockFile      = "lock"
	identityFile  = "node.json"
	controllerDir = "controller"
	logsDir       = "logs"

	formatVersion = 1
)

// An identity says whose data a folder holds, so that a wiped, foreign or
// out-of-date one is not taken for what it is not.
type identity struct {
	Format    int    `json:"format"`
	ClusterID string `json:"cluster_id"`
	NodeID    int32  `json:"node_id"`
	FolderID  string `json:"folder_id"`
	// Incarnation counts the starts that got as far as serving.
	Incarnation int64 `json:"incarnation"`
	// StartID is set while a start is under way, and stays until one succeeds.
	StartID string `json:"start_id,omitempty"`
}

// founded reports whether the node has ever served. If so, missing data is a loss.
func (i identity) founded() bool { return i.Incarnation > 0 }

// A folder is a locked data folder.
type folder struct {
	identity
	fs   storage.FS
	dir  string
	lock *flock.Flock
}

// lockFolder changes nothing in a folder that is in use, or that it refuses.
func lockFolder(cfg Config) (*folder, error) {
	if cfg.DataDir == "" {
		return nil, errors.New("a node needs a data folder")
	}
	if cfg.ID < 0 {
		return nil, fmt.Errorf("a node's ID must be above zero, not %d", cfg.ID)
	}
	f := &folder{fs: cfg.FS, dir: cfg.DataDir}
	if err := errors.Join(storage.MakeDir(storage.OS(), f.dir), storage.MakeDir(f.fs, f.dir)); err != nil {
		return nil, fmt.Errorf("cannot create data folder %s: %w", f.dir, err)
	}
	f.lock = flock.New(f.path(lockFile))
	switch locked, err := f.lock.TryLock(); {
	case err != nil:
		return nil, fmt.Errorf("cannot lock data folder %s: %w", f.dir, err)
	case !locked:
		return nil, fmt.Errorf("data folder %s is in use by another node", f.dir)
	}
	if err := f.identify(cfg.ID); err != nil {
		return nil, errors.Join(fmt.Errorf("data folder %s: %w", f.dir, err), f.unlock())
	}
	return f, nil
}

func (f *folder) unlock() error { return f.lock.Unlock() }

func (f *folder) path(names ...string) string { return filepath.Join(f.dir, filepath.Join(names...)) }

func (f *folder) has(dir string) bool {
	_, err := f.fs.List(f.path(dir))
	return !errors.Is(err, fs.ErrNotExist)
}

func (f *folder) identify(nodeID int32) error {
	data, err := storage.ReadFile(f.fs, f.path(identityFile))
	if errors.Is(err, fs.ErrNotExist) {
		if f.has(controllerDir) || f.has(logsDir) {
			return fmt.Errorf("it holds data, but no %s to say whose: restore that file", identityFile)
		}
		f.identity = identity{Format: formatVersion, ClusterID: rand.Text(), NodeID: cmp.Or(nodeID, 1), FolderID: rand.Text()}
		return nil
	}
	if err != nil {
		return err
	}

	switch err := json.Unmarshal(data, &f.identity); {
	case f.Format > formatVersion:
		return fmt.Errorf("its format is %d, and this leat reads up to %d: upgrade leat", f.Format, formatVersion)
	case err != nil || f.Format < 1 || f.NodeID < 1 || f.ClusterID == "" || f.FolderID == "":
		return fmt.Errorf("%s is damaged: restore that file", identityFile)
	case nodeID != 0 && nodeID != f.NodeID:
		return fmt.Errorf("it belongs to node %d, not to node %d", f.NodeID, nodeID)
	case f.founded():
		return f.checkLogs()
	}
	return nil
}

// checkLogs refuses logs that are not the ones which the node last wrote to. They
// would hand out offsets that other records have had.
func (f *folder) checkLogs() error {
	var logs identity
	data, err := storage.ReadFile(f.fs, f.path(logsDir, identityFile))
	if err == nil {
		err = json.Unmarshal(data, &logs)
	}
	switch {
	case err != nil:
		return fmt.Errorf("its %s folder has been emptied or damaged: restore the whole data folder (%w)", logsDir, err)
	case logs.FolderID != f.FolderID:
		return fmt.Errorf("its %s folder is from another data folder", logsDir)
	case logs.Incarnation < f.Incarnation:
		return fmt.Errorf("its %s folder is an out-of-date copy: restore the whole data folder, or none of it", logsDir)
	}
	return nil
}

// beginStart gives this start an ID, unless it takes up an interrupted one.
func (f *folder) beginStart() error {
	if err := f.tendSpare(); err != nil {
		return err
	}
	if f.StartID != "" {
		return nil
	}
	f.StartID = rand.Text()
	return f.save(f.path(identityFile))
}

// finishStart records a start that the controller has accepted. Were the incarnation
// raised sooner, an out-of-date copy could catch up by being refused.
func (f *folder) finishStart() error {
	f.Incarnation++
	f.StartID = ""
	if err := f.save(f.path(logsDir, identityFile)); err != nil {
		return err
	}
	return f.save(f.path(identityFile))
}

func (f *folder) save(path string) error {
	data, err := json.MarshalIndent(f.identity, "", "  ")
	if err != nil {
		return err
	}
	return storage.WriteFile(f.fs, path, append(data, '\n'))
}
