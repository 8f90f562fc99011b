package node

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"github.com/leatstream/leat/storage"
)

// What a data folder holds.
const (
	lockFile      = "lock"
	identityFile  = "node.json"
	addressesFile = "controllers.txt"
	controllerDir = "controller"
	logsDir       = "logs"
)

// A folder is a locked data folder.
type folder struct {
	identity
	fs   storage.FS
	dir  string
	lock *flock.Flock
}

// lockFolder changes nothing in a folder that is in use, or that it refuses.
func lockFolder(cfg Config) (*folder, error) {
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
	if err := f.identify(cfg); err != nil {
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

func (f *folder) identify(cfg Config) error {
	data, err := storage.ReadFile(f.fs, f.path(identityFile))
	switch {
	case errors.Is(err, fs.ErrNotExist) && (f.has(controllerDir) || f.has(logsDir)):
		return fmt.Errorf("it holds data, but no %s to say whose: restore that file", identityFile)
	case errors.Is(err, fs.ErrNotExist):
		f.identity, err = identity{Format: formatVersion, FolderID: rand.Text()}, nil
	case err == nil:
		f.identity, err = parseIdentity(data)
	}
	if err == nil {
		err = f.accept(cfg)
	}
	if err == nil {
		err = f.swapController()
	}
	if err != nil || !f.hasServed() {
		return err
	}
	return cmp.Or(f.checkLogs(), f.checkController())
}

func (f *folder) readStamp(fsys storage.FS, dir string) (stamp identity, err error) {
	data, err := storage.ReadFile(fsys, f.path(dir, identityFile))
	if err == nil {
		err = json.Unmarshal(data, &stamp)
	}
	return stamp, err
}

// checkLogs refuses logs that are not the ones which the node last wrote to. They
// would hand out offsets that other records have had.
func (f *folder) checkLogs() error {
	switch logs, err := f.readStamp(f.fs, logsDir); {
	case !f.plays(roleSPU):
	case err != nil:
		return fmt.Errorf("its %s folder has been emptied or damaged: restore the whole data folder (%w)", logsDir, err)
	case logs.FolderID != f.FolderID:
		return fmt.Errorf("its %s folder is from another data folder", logsDir)
	case logs.Incarnation < f.Incarnation:
		return fmt.Errorf("its %s folder is an out-of-date copy: restore the whole data folder, or none of it", logsDir)
	}
	return nil
}

// checkController refuses raft files that have forgotten votes (C5). The controller
// itself refuses those that are missing or foreign.
func (f *folder) checkController() error {
	if stamp, err := f.readStamp(storage.OS(), controllerDir); err == nil && stamp.FolderID == f.FolderID && stamp.Incarnation < f.Incarnation {
		return errors.New("the controller's files are an out-of-date copy: restore the whole data folder, or none of it")
	}
	return nil
}

// beginStart gives this start an ID, unless it takes up an interrupted one. It reports
// whether the logs are whole, which is no longer on record when it returns.
func (f *folder) beginStart() (whole bool, err error) {
	if err := f.tendSpare(); err != nil {
		return false, err
	}
	whole, f.Whole = f.Whole, false
	f.StartID = cmp.Or(f.StartID, rand.Text())
	return whole, f.save()
}

// finishStart records a start that the controller has accepted. Were the incarnation
// raised sooner, an out-of-date copy could catch up by being refused.
func (f *folder) finishStart(incarnation int64) error {
	f.Incarnation, f.StartID, f.Founder, f.Rejoining = incarnation, "", false, false
	var stamping errgroup.Group
	if f.plays(roleSPU) {
		stamping.Go(func() error { return f.write(f.fs, logsDir) })
	}
	if _, err := os.Stat(f.path(controllerDir)); err == nil {
		stamping.Go(func() error { return f.write(storage.OS(), controllerDir) })
	}
	if err := stamping.Wait(); err != nil {
		return err
	}
	return f.save()
}

func (f *folder) save() error { return f.write(f.fs, "") }

func (f *folder) write(fsys storage.FS, dir string) error {
	data, err := json.MarshalIndent(f.identity, "", "  ")
	if err != nil {
		return err
	}
	return storage.WriteFile(fsys, f.path(dir, identityFile), append(data, '\n'))
}

// controllers returns where the controllers last were. The flags stand in for a lost file.
func (f *folder) controllers() []string {
	data, _ := storage.ReadFile(f.fs, f.path(addressesFile))
	return strings.Fields(string(data))
}

func (f *folder) saveControllers(addresses []string) error {
	return storage.WriteFile(f.fs, f.path(addressesFile), []byte(strings.Join(addresses, "\n")+"\n"))
}

// space is for a node without logs, and so without a reserve.
func (f *folder) space() (space storage.Space, err error) {
	space.Free, space.Total, err = f.fs.Space(f.dir)
	return space, err
}
