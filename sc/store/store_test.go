package store_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/leatstream/leat/internal/wire"
	"github.com/leatstream/leat/sc/store"
)

func increment(txn *store.Txn) error {
	note, _ := notes.Get(txn, "count")
	count, _ := strconv.Atoi(note.GetValue())
	notes.Put(txn, "count", wrapperspb.String(strconv.Itoa(count+1)))
	return nil
}

func TestRestartAppliesEachEntryOnce(t *testing.T) { // C5
	for name, snapshotBytes := range map[string]int{"log alone": 0, "snapshot and log": 2000} {
		t.Run(name, func(t *testing.T) {
			cfg := config(t)
			cfg.SnapshotBytes = snapshotBytes
			s := open(t, cfg)
			var writers errgroup.Group
			for range 200 {
				writers.Go(func() error { return s.Update(t.Context(), increment) })
			}
			must(t, writers.Wait())
			must(t, s.Close())

			cfg.Found = false
			view := open(t, cfg).View()
			wantNotes(t, view, "200")
			equal(t, view.Revision(), 200)
		})
	}
}

func TestQuietWritesOutliveASnapshot(t *testing.T) {
	cfg := config(t)
	cfg.SnapshotBytes = 200
	s := open(t, cfg)
	must(t, s.Update(t.Context(), increment))
	for range 30 {
		must(t, s.Update(t.Context(), quietly(increment)))
	}
	must(t, s.Close())

	cfg.Found = false
	s = open(t, cfg)
	equal(t, s.View().Revision(), 1)
	must(t, s.Update(t.Context(), increment))
	wantNotes(t, s.View(), "32")
	equal(t, s.View().Revision(), 32)
}

func TestChangedSinceSeesWritesUnderAPrefix(t *testing.T) {
	state := store.NewState()
	commit(t, state, putting("a/1", "b/1"))
	commit(t, state, putting("b/2"))
	view := state.View()
	equal(t, notes.ChangedSince(view, "a/", 0), true)
	equal(t, notes.ChangedSince(view, "a/", 1), false)
	equal(t, notes.ChangedSince(view, "b/", 1), true)
	equal(t, blobs.ChangedSince(view, "b/", 0), false)
}

func TestUpdateWakesAWatcher(t *testing.T) {
	s := open(t, config(t))
	var writer errgroup.Group
	for change := range s.Watch(t.Context()) {
		if !change.Resync {
			wantNotes(t, change.View, "a")
			break
		}
		writer.Go(func() error { return s.Update(t.Context(), putting("a")) })
	}
	must(t, writer.Wait())
}

func TestRefusedUpdateWritesNothing(t *testing.T) {
	s := open(t, config(t))
	refusal := errors.New("no")
	wantError(t, s.Update(t.Context(), func(txn *store.Txn) error {
		return errors.Join(putting("a")(txn), refusal)
	}), refusal)

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	wantError(t, s.Update(ended, putting("b")), wire.Unavailable)

	must(t, s.Close())
	wantError(t, s.Update(t.Context(), putting("c")), wire.Unavailable)
	equal(t, s.View().Revision(), 0)
	must(t, s.Err())
}

func TestCloseAnswersEveryUpdate(t *testing.T) {
	cfg := config(t)
	s := open(t, cfg)
	var writers errgroup.Group
	var stored atomic.Uint64
	for range 8 {
		writers.Go(func() error {
			for ; ; stored.Add(1) {
				if err := s.Update(t.Context(), increment); err != nil {
					return err
				}
			}
		})
	}
	for change := range s.Watch(t.Context()) {
		if change.View.Revision() >= 20 {
			break
		}
	}
	must(t, s.Close())
	wantError(t, writers.Wait(), wire.Unavailable)
	equal(t, open(t, cfg).View().Revision(), stored.Load())
}

func TestSnapshotsByBytesShortenTheLog(t *testing.T) {
	cfg := snapshotted(t)
	db, err := raftboltdb.NewBoltStore(filepath.Join(cfg.Dir, "raft.db"))
	must(t, err)
	first, err := db.FirstIndex()
	must(t, errors.Join(err, db.Close()))
	if first < 50 {
		t.Errorf("the log still starts at entry %d", first)
	}
	wantNotes(t, open(t, cfg).View(), "250")
}

func TestOnlyAFirstStartFounds(t *testing.T) { // S7, C5
	cfg := config(t)
	cfg.Found = false
	openFails(t, cfg, wire.Corrupt, "metadata is lost")
	_, err := os.Stat(cfg.Dir)
	wantError(t, err, fs.ErrNotExist)

	cfg.Stores = newFaultyStores().stores()
	openFails(t, cfg, wire.Corrupt, "metadata is lost")
}

func TestAnotherNodesFolderIsRefused(t *testing.T) { // S7
	cfg := config(t)
	must(t, open(t, cfg).Close())
	otherNode, otherCluster, otherFolder := cfg, cfg, cfg
	otherNode.NodeID, otherCluster.ClusterID, otherFolder.FolderID = 2, "d", "f"
	openFails(t, otherFolder, wire.WrongIdentity, "in data folder f")
	openFails(t, otherNode, wire.WrongIdentity, "belongs to node 1 of cluster c, not to node 2")
	openFails(t, otherCluster, wire.WrongIdentity, "not to node 1 of cluster d")
}

func TestStartClearsUnfinishedFiles(t *testing.T) { // C5
	cfg := config(t)
	snapshot := filepath.Join(cfg.Dir, "snapshots", "2-9-1.tmp")
	must(t, os.MkdirAll(snapshot, 0o700))
	must(t, os.WriteFile(filepath.Join(cfg.Dir, "raft.db.tmp"), noise(5000), 0o600))

	must(t, open(t, cfg).Update(t.Context(), putting("a")))
	_, err := os.Stat(snapshot)
	wantError(t, err, fs.ErrNotExist)
}

var errDisk = errors.New("input/output error")

// faultyStores are stores in memory that ask a hook before each write.
type faultyStores struct {
	*raft.InmemStore
	snapshots   *raft.InmemSnapshotStore
	beforeWrite atomic.Pointer[func() error]
	failDeletes atomic.Bool
	unreadable  atomic.Uint64 // an entry's index
}

func newFaultyStores() *faultyStores {
	f := &faultyStores{InmemStore: raft.NewInmemStore(), snapshots: raft.NewInmemSnapshotStore()}
	f.failWrite(0)
	return f
}

func (f *faultyStores) stores() *store.Stores {
	return &store.Stores{Log: f, Stable: f, Snapshots: f.snapshots}
}

// failWrite makes the nth write from now fail, and that one alone.
func (f *faultyStores) failWrite(n int) {
	f.beforeWrite.Store(new(func() error {
		if n--; n == 0 {
			return errDisk
		}
		return nil
	}))
}

func (f *faultyStores) GetLog(index uint64, entry *raft.Log) error {
	if index == f.unreadable.Load() {
		return errDisk
	}
	return f.InmemStore.GetLog(index, entry)
}

func (f *faultyStores) StoreLogs(entries []*raft.Log) error {
	if err := (*f.beforeWrite.Load())(); err != nil {
		return err
	}
	return f.InmemStore.StoreLogs(entries)
}

func (f *faultyStores) DeleteRange(first, last uint64) error {
	if f.failDeletes.Load() {
		return errDisk
	}
	return f.InmemStore.DeleteRange(first, last)
}

func (f *faultyStores) Set(key, value []byte) error {
	if err := (*f.beforeWrite.Load())(); err != nil {
		return err
	}
	return f.InmemStore.Set(key, value)
}

func TestFirstStartInterruptedAtEachWrite(t *testing.T) { // C5
	const writes = 8 // three to found, three to vote, and two entries as leader
	for n := 1; n <= writes; n++ {
		disk, cfg := newFaultyStores(), config(t)
		cfg.Stores = disk.stores()
		disk.failWrite(n)
		openFails(t, cfg, errDisk, "cannot write the raft log")
		if _, err := disk.Get([]byte("LastVoteTerm")); err == nil {
			_, err = disk.Get([]byte("LastVoteCand"))
			must(t, err) // a vote's term is never saved before its candidate
		}
		must(t, open(t, cfg).Update(t.Context(), putting("a")))
	}
}

func TestFailedWriteStopsTheStore(t *testing.T) { // S4, C2
	disk, cfg := newFaultyStores(), config(t)
	cfg.Stores = disk.stores()
	s := open(t, cfg)
	must(t, s.Update(t.Context(), putting("a")))

	disk.failWrite(1)
	wantError(t, s.Update(t.Context(), putting("b")), wire.OutcomeUnknown)
	<-s.Done()
	wantError(t, s.Err(), errDisk)
	wantError(t, s.Update(t.Context(), putting("c")), wire.Unavailable)
	view, err := s.Read(t.Context())
	must(t, err)
	wantNotes(t, view, "a")
}

func TestAbandonedUpdateMayTakeEffect(t *testing.T) { // C2
	disk, cfg := newFaultyStores(), config(t)
	cfg.Stores = disk.stores()
	s := open(t, cfg)
	ctx, cancel := context.WithCancel(t.Context())
	outcome := make(chan error)
	disk.beforeWrite.Store(new(func() error {
		cancel()
		return <-outcome
	}))
	wantError(t, s.Update(ctx, increment), wire.OutcomeUnknown)

	close(outcome)
	must(t, s.Update(t.Context(), increment))
	wantNotes(t, s.View(), "2")
}
