package storage_test

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/storage"
	"github.com/leatstream/leat/storage/simdisk"
)

func TestStartingIsCheap(t *testing.T) {
	r := newRig(t, 1)
	r.disk = simdisk.New(1)
	syncs := r.count(isAnySync)
	must(t, r.open())
	r.produce(0, 1, small)
	if *syncs > 6 || r.disk.Used() > 64<<10 {
		t.Errorf("the first record took %d syncs and %d bytes", *syncs, r.disk.Used())
	}
}

func TestRestartAfterCloseReadsNoBatches(t *testing.T) {
	r := newRig(t, 1, segmentsOf(1<<20))
	r.produce(0, 50, large)
	r.produce(0, 50, small)
	shutDown(r)
	touched := r.count(func(op simdisk.Op) bool { return is(simdisk.Read, ".log")(op) || is(simdisk.Write, ".log")(op) })
	must(t, r.open())
	equal(t, "end", r.log(0).Offsets().Synced, 100)
	equal(t, "reads and writes of segments", *touched, 0)
}

func TestJournalFilesAreRecycled(t *testing.T) {
	r := newRig(t, 1, journalOf(8<<10))
	r.produce(0, 500, small)
	if files := r.files(storeDir, ".journal"); len(files) != 2 || filepath.Base(files[1]) != "00000000000000000001.journal" {
		t.Errorf("the journal is %v", files)
	}
}

func TestManyLogsStretchTheJournalWithinABound(t *testing.T) {
	const logs, journalBytes = 700, 256 << 10
	r := newRig(t, 1, journalOf(journalBytes))
	for range 12 {
		for partition := range int32(logs) {
			r.append(partition, 200)
		}
		r.settle()
	}
	if size := len(r.read(r.files(storeDir, ".journal")[0])); size < 4*journalBytes || size > 5*journalBytes {
		t.Errorf("a journal file has %d bytes", size)
	}
	r.restart(powerCut)
	for partition := range int32(logs) {
		r.wantIntact(partition)
	}
}

func TestOpenFilesAreBounded(t *testing.T) {
	const limit = 8
	r := newRig(t, 1, segmentsOf(1024), func(r *rig) { r.opts.MaxOpenFiles = limit })
	for partition := range int32(30) {
		r.produce(partition, 20, small)
		r.wantIntact(partition)
		if open := r.disk.OpenFiles(); open > limit+2 { // The journal, and the one that tips the count.
			t.Fatalf("%d files are open", open)
		}
	}
}

func TestOpenFilesStayBoundedWhileNothingIsSynced(t *testing.T) {
	const limit = 4
	r := newRig(t, 1, func(r *rig) { r.opts.MaxOpenFiles = limit })
	for partition := range int32(30) {
		r.append(partition, small)
		if open := r.disk.OpenFiles(); open > 2*limit+2 {
			t.Fatalf("%d files are open", open)
		}
	}
	r.settle()
	r.restart(powerCut)
	for partition := range int32(30) {
		r.wantIntact(partition)
	}
}

func TestClosedStoreRefusesEverything(t *testing.T) {
	r := newRig(t, 1)
	r.append(0, small)
	l := r.log(0)
	_, err := r.store.OpenLog(logID(0), storage.LogConfig{})
	if err == nil {
		t.Error("a log was opened twice")
	}
	must(t, r.store.Close())
	must(t, r.store.Close())
	r.settle()
	equal(t, "synced end", l.Offsets().Synced, 1)
	equal(t, "open files", r.disk.OpenFiles(), 0)

	_, openErr := r.store.OpenLog(logID(1), storage.LogConfig{})
	_, readErr := l.Read(0, 1, 1, allocate)
	_, seekErr := l.OffsetAt(0)
	for _, err := range []error{
		openErr, readErr, seekErr, l.Err(), r.tryAppend(0, small), l.TruncateTail(0), l.TrimHead(1),
		r.store.RemoveTopic(1), r.store.Checkpoint(),
	} {
		wantError(t, err, storage.ErrClosed)
	}
}

func TestRemoveTopic(t *testing.T) {
	r := newRig(t, 1)
	for partition := range int32(3) {
		r.produce(partition, 2, small)
	}
	r.restart(killed)
	r.produce(0, 1, small) // It is open and in the journal, and the others are neither.
	r.edit(r.segments(1)[0], cutOff(9))
	other := storage.LogID{Topic: 2}
	_, err := r.store.OpenLog(other, storage.LogConfig{})
	must(t, err)

	for range 2 {
		must(t, r.store.RemoveTopic(1))
	}
	wantError(t, r.log(0).Err(), storage.ErrClosed)
	r.restart(powerCut)
	if got := r.store.Logs(); !slices.Equal(got, []storage.LogID{other}) {
		t.Errorf("the store has %v", got)
	}
	for partition := range int32(3) {
		_, err := r.disk.List(logDir(partition))
		wantError(t, err, fs.ErrNotExist)
		equal(t, "offsets of a namesake", r.log(partition).Offsets(), storage.Offsets{})
	}
}

func TestRemoveTopicTakesAFolderThatTheCatalogLacks(t *testing.T) {
	r := newRig(t, 1)
	r.restart(closed, func() { must(t, storage.MakeDir(r.disk, logDir(0))) })
	must(t, r.store.RemoveTopic(2, 1))
	_, err := r.disk.List(logDir(0))
	wantError(t, err, fs.ErrNotExist)
}

func TestWriteFileIsAtomicAndDurable(t *testing.T) {
	const path = "/a/b/file"
	for seed := range uint64(100) {
		disk := simdisk.New(seed)
		must(t, storage.MakeDir(disk, "/a/b"))
		must(t, storage.MakeDir(disk, "/a/b"))
		_, err := storage.ReadFile(disk, path)
		wantError(t, err, fs.ErrNotExist)
		must(t, storage.WriteFile(disk, path, []byte("the old one")))
		disk.SetFault(simdisk.HaltAfter(int(seed % 8)))
		err = storage.WriteFile(disk, path, []byte("new"))
		got, readErr := storage.ReadFile(disk.PowerCut(), path)
		must(t, readErr)
		if string(got) != "new" && (err == nil || string(got) != "the old one") {
			t.Fatalf("seed %d: the file has %q after %v", seed, got, err)
		}
	}
}

// The simulation has no goroutines, so this is what tests the locks.
func TestConcurrentUse(t *testing.T) {
	t.Run("real disk", func(t *testing.T) {
		opts := storage.Options{FS: storage.OS(), JournalBytes: 64 << 10}
		dir := t.TempDir()
		store, synced := churn(t, dir, opts, 60)
		goleak.VerifyNone(t, goleak.IgnoreTopFunction("testing.(*T).Run")) // An idle store has no goroutine.
		must(t, store.Close())
		wantSynced(t, dir, opts, synced)
	})
	t.Run("power cuts", func(t *testing.T) {
		for seed := range uint64(20) {
			disk := simdisk.New(seed)
			disk.SetFault(simdisk.HaltAfter(100 + int(seed)*150))
			opts := storage.Options{FS: disk, JournalBytes: 16 << 10, MaxOpenFiles: 4}
			store, synced := churn(t, storeDir, opts, 200)
			opts.FS = disk.PowerCut()
			wantError(t, store.Close(), simdisk.ErrHalted)
			wantSynced(t, storeDir, opts, synced)
		}
	})
}

// churn writes, reads and edits logs at once, until done or the disk halts. It
// returns how far each log is known to be synced.
func churn(t *testing.T, dir string, opts storage.Options, rounds int) (*storage.Store, []atomic.Int64) {
	store, err := storage.Open(dir, opts)
	must(t, err)
	synced := make([]atomic.Int64, 4)
	var running sync.WaitGroup
	repeat := func(do func(round int) error) {
		running.Go(func() {
			for round := range rounds {
				err := do(round)
				if disk, ok := opts.FS.(*simdisk.Disk); ok && disk.Halted() {
					return
				}
				if err != nil && !errors.Is(err, storage.ErrOutOfRange) {
					t.Error(err)
				}
			}
		})
	}
	var logs []awaitedLog
	for i := range synced {
		logs = append(logs, openAwaitedLog(t, store, i, 100<<10))
	}
	for i, l := range logs {
		repeat(func(round int) error { return writeRound(t, l, round, &synced[i]) })
		repeat(func(round int) error {
			ends := l.Offsets()
			_, readErr := l.Read(ends.Start, ends.Appended, 1<<20, allocate)
			_, seekErr := l.OffsetAt(int64(round))
			return errors.Join(readErr, seekErr)
		})
		repeat(func(int) error { return l.TrimHead(synced[i].Load() - 10) })
	}
	repeat(func(round int) error {
		if round%10 > 0 {
			return nil
		}
		l, err := store.OpenLog(storage.LogID{Topic: 2}, storage.LogConfig{})
		if err == nil {
			_, err = l.Append(t.Context(), newBatch(batch.Anonymous(), 1, small, 0), 0, 0)
		}
		return errors.Join(err, store.RemoveTopic(2))
	})
	running.Wait()
	return store, synced
}

// writeRound appends a batch stamped with its own offset, and then either cuts
// it off, leaves it unsynced, or waits for it.
func writeRound(t *testing.T, l awaitedLog, round int, synced *atomic.Int64) error {
	stamp, size := l.Offsets().Appended, small
	if round%9 == 0 {
		size = large
	}
	if round%7 == 0 {
		stamp = -1
	}
	span, err := l.Append(t.Context(), newBatch(batch.Anonymous(), 1, size, stamp), 0, 0)
	switch {
	case err != nil:
	case stamp < 0:
		err = l.TruncateTail(span.Base)
	case round%3 == 0:
		if err = l.await(span.End); err == nil {
			synced.Store(span.End)
		}
	}
	return err
}

func wantSynced(t *testing.T, dir string, opts storage.Options, synced []atomic.Int64) {
	store, err := storage.Open(dir, opts)
	must(t, err)
	for i := range synced {
		l := openAwaitedLog(t, store, i, 0)
		ends := l.Offsets()
		batches, err := readAll(l.Log, ends.Start, 1<<20)
		must(t, err)
		if ends.Synced < synced[i].Load() {
			t.Errorf("log %d ends at %d, but was synced to %d", i, ends.Synced, synced[i].Load())
		}
		for _, b := range batches {
			if b.BaseOffset() < synced[i].Load() {
				equal(t, "stamp", b.MaxTimestamp(), b.BaseOffset())
			}
		}
	}
	must(t, store.Close())
}

func TestRestartAfterACrashScansOnlyTheLatestBytes(t *testing.T) {
	r := newRig(t, 1)
	r.produce(0, 100, large)
	must(t, r.store.Checkpoint())
	r.produce(0, 2, large)
	powerCut(r)
	reads := r.count(is(simdisk.Read, ".log"))
	must(t, r.open())
	equal(t, "end", r.log(0).Offsets().Synced, 102)
	if *reads > 4 {
		t.Errorf("the segment was read %d times", *reads)
	}
}

func TestFileHelpersOnTheRealDisk(t *testing.T) {
	fsys, dir := storage.OS(), filepath.Join(t.TempDir(), "a", "b")
	path := filepath.Join(dir, "file")
	must(t, storage.MakeDir(fsys, dir))
	_, err := storage.ReadFile(fsys, path)
	wantError(t, err, fs.ErrNotExist)
	for _, want := range []string{"the old one", "new", ""} {
		must(t, storage.WriteFile(fsys, path, []byte(want)))
		got, err := storage.ReadFile(fsys, path)
		must(t, err)
		equal(t, "contents", string(got), want)
	}
}
