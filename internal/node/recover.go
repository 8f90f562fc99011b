package node

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc"
	"github.com/leatstream/leat/storage"
)

// What a recovery adds to a data folder.
const (
	// draftPrefix and a cluster's ID name the controller's folder until it takes effect.
	draftPrefix = controllerDir + ".draft-"
	// asidePrefix and the number of a recovery name the controller's folder from before that.
	asidePrefix = controllerDir + ".before-recovery-"
)

// A Recovery makes a stopped controller the only one of its cluster. It holds the data
// folder until it is closed, and changes nothing until it is committed.
type Recovery struct {
	*sc.Salvage
	folder *folder
}

// BeginRecovery reads the metadata in a data folder. Only DataDir and FS of the config count.
func BeginRecovery(cfg Config) (*Recovery, error) {
	cfg = Config{DataDir: cfg.DataDir, FS: cmp.Or(cfg.FS, storage.OS())}
	if _, err := storage.ReadFile(cfg.FS, filepath.Join(cfg.DataDir, identityFile)); err != nil {
		return nil, fmt.Errorf("%s is not a node's data folder: %w", cfg.DataDir, err)
	}
	f, err := lockFolder(cfg)
	if err != nil {
		return nil, err
	}
	r := &Recovery{folder: f}
	if !f.plays(roleSC) || !f.hasServed() {
		err = fmt.Errorf("data folder %s has never been a controller's, so it has no metadata: recover from one that has", f.dir)
	} else {
		r.Salvage, err = sc.OpenSalvage(f.path(controllerDir), f.ClusterID, &leatv1.Node{Id: f.NodeID, FolderId: f.FolderID})
	}
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// NodeID is that of the survivor.
func (r *Recovery) NodeID() int32 { return r.folder.NodeID }

// Commit takes effect whole or not at all, and may be done again.
func (r *Recovery) Commit() error {
	f, era := r.folder, wire.NextEra(r.folder.ClusterID)
	if err := r.Write(f.draft(era), era); err != nil {
		return err
	}
	return f.enterEra(era, nil)
}

// Close lets the node start.
func (r *Recovery) Close() error { return r.folder.unlock() }

// draft goes by the era's own random part, as its whole ID may be too long for a name.
func (f *folder) draft(era string) string { return f.path(draftPrefix + filepath.Ext(era)[1:]) }

// enterEra has the folder rejoin its cluster after a recovery. Saving the identity decides that.
func (f *folder) enterEra(era string, controllers []string) error {
	f.ClusterID, f.Rejoining, f.Founder = era, true, false
	if err := f.save(); err != nil {
		return err
	}
	if err := f.swapController(); err != nil {
		return err
	}
	return f.saveControllers(controllers)
}

// swapController sets aside the controller's files of an earlier era, and puts any draft in
// their place. It takes up where it was interrupted.
func (f *folder) swapController() error {
	if !f.Rejoining || !f.plays(roleSC) {
		return nil
	}
	current, aside := f.path(controllerDir), f.path(fmt.Sprint(asidePrefix, wire.Recoveries(f.ClusterID)))
	if !exists(aside) {
		if err := os.MkdirAll(current, 0o700); err != nil { // aside also marks this step as done
			return err
		}
		if err := f.renameDurably(current, aside); err != nil {
			return err
		}
	}
	if draft := f.draft(f.ClusterID); exists(draft) {
		if err := f.renameDurably(draft, current); err != nil {
			return err
		}
	}
	return f.removeDrafts()
}

// removeDrafts removes what recoveries that never took effect have left.
func (f *folder) removeDrafts() error {
	entries, err := os.ReadDir(f.dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), draftPrefix) {
			err = errors.Join(err, os.RemoveAll(f.path(entry.Name())))
		}
	}
	return err
}

func (f *folder) renameDurably(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return storage.OS().SyncDir(f.dir)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, os.ErrNotExist)
}
