package storage_test

import (
	"bytes"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/storage"
	"github.com/leatstream/leat/storage/simdisk"
)

func TestS1TornTailIsCutAtEveryByte(t *testing.T) {
	size := len(newBatch(batch.Anonymous(), 1, small, 0))
	for cut := 1; cut < size; cut++ {
		r := newRig(t, 1)
		r.produce(0, 2, small)
		r.append(0, small)
		r.restart(killed, func() { r.edit(r.segments(0)[0], cutOff(cut)) })
		torn := r.written[0][2][:size-cut]
		r.written[0] = r.written[0][:2]
		r.wantIntact(0)
		r.wantLogged("cut a torn tail")
		if !bytes.Equal(r.read(r.files(logDir(0), ".cut")[0]), torn) {
			t.Fatal("the cut bytes were not saved aside")
		}
		r.produce(0, 1, small)
		r.restart(powerCut)
		r.wantIntact(0)
	}
}

func TestS1WholeBatchesAfterAHoleAreCut(t *testing.T) {
	for name, tear := range map[string]func(b []byte){
		"zeroed page": func(b []byte) { clear(b[4096:8192]) },
		"huge length": func(b []byte) { copy(b[8:], "\x7f\xff\xff\xff") },
	} {
		t.Run(name, func(t *testing.T) {
			atEveryOperation(t, func(r *rig) {
				r.produce(0, 1, small)
				for range 3 {
					r.append(0, 10<<10)
				}
				killed(r)
				r.edit(r.segments(0)[0], func(data []byte) []byte {
					tear(data[len(r.written[0][0])+len(r.written[0][1]):])
					return data
				})
			}, func(r *rig) error {
				err := r.open()
				if err == nil {
					_, err = r.store.OpenLog(logID(0), storage.LogConfig{})
				}
				return err
			}, func(r *rig, finished bool) {
				r.written[0] = r.written[0][:2]
				if finished {
					r.wantIntact(0)
				}
				r.wantPrefix(0, 1)
			})
		})
	}
}

// atEveryOperation cuts the power at each file operation of act in turn, and
// last after it has finished. check then sees the recovered store.
func atEveryOperation(t *testing.T, prepare func(*rig), act func(*rig) error, check func(r *rig, finished bool)) {
	t.Helper()
	for ops, finished := 0, false; !finished; ops++ {
		for seed := range uint64(4) {
			r := newRig(t, uint64(ops)<<8|seed, segmentsOf(100<<10))
			prepare(r)
			r.disk.SetFault(simdisk.HaltAfter(ops))
			err := act(r)
			if finished = !r.disk.Halted(); finished {
				must(t, err)
			}
			r.restart(powerCut)
			check(r, finished)
		}
	}
}

// wantPrefix checks that a log holds at least this many of its batches, and no others.
func (r *rig) wantPrefix(partition int32, atLeast int64) {
	r.t.Helper()
	end := r.log(partition).Offsets().Appended
	if end < atLeast || end > int64(len(r.written[partition])) {
		r.t.Fatalf("the log ends at %d, not between %d and %d", end, atLeast, len(r.written[partition]))
	}
	r.written[partition] = r.written[partition][:end]
	r.wantIntact(partition)
}

func TestS6PowerCutAtEveryOperation(t *testing.T) {
	const third = 30 << 10 // of a segment
	fill := func(r *rig) { r.produce(0, 8, third) }
	var synced int64
	write := func(r *rig) error {
		for _, size := range []int{small, large, large, small} {
			if r.tryAppend(0, size) == nil {
				r.settle()
			}
			synced = r.log(0).Offsets().Synced
		}
		return r.store.Checkpoint()
	}
	t.Run("creation and rolls", func(t *testing.T) {
		atEveryOperation(t, func(r *rig) { r.log(0) }, write, func(r *rig, _ bool) { r.wantPrefix(0, synced) })
	})
	t.Run("truncation", func(t *testing.T) {
		atEveryOperation(t, fill, func(r *rig) error { return r.log(0).TruncateTail(2) }, func(r *rig, finished bool) {
			if finished {
				r.written[0] = r.written[0][:2]
			}
			r.wantPrefix(0, 2)
		})
	})
	t.Run("trimming", func(t *testing.T) {
		atEveryOperation(t, fill, func(r *rig) error { return r.log(0).TrimHead(7) }, func(r *rig, finished bool) {
			if start := r.log(0).Offsets().Start; start != 0 || finished {
				equal(t, "start", start, 7)
				equal(t, "segments", len(r.segments(0)), 1)
			}
			r.wantIntact(0)
		})
	})
	t.Run("removal", func(t *testing.T) {
		atEveryOperation(t, fill, func(r *rig) error { return r.store.RemoveTopic(1) }, func(r *rig, finished bool) {
			if !finished {
				must(t, r.store.RemoveTopic(1))
			}
			equal(t, "offsets", r.log(0).Offsets(), storage.Offsets{})
		})
	})
}

func TestS4FailedSyncIsNeverRetried(t *testing.T) {
	for suffix, size := range map[string]int{".journal": small, ".log": large} {
		for seed := range uint64(10) {
			r := newRig(t, seed)
			r.produce(0, 2, size)
			r.failOnce(is(simdisk.Sync, suffix), syscall.ENOSPC)
			r.append(0, size)
			r.settle()
			must(t, r.store.Checkpoint())

			l := r.log(0)
			equal(t, "synced end", l.Offsets().Synced, 2)
			wantError(t, l.Err(), storage.ErrOffline)
			wantError(t, r.tryAppend(0, size), storage.ErrOffline)
			r.wantLogged("offline")
			r.produce(1, 2, small) // Other logs go on.

			// The page cache shows the batch that the disk has not got.
			r.restart(killed)
			r.wantIntact(0)
			r.restart(powerCut)
			r.wantIntact(0)
			r.wantIntact(1)
		}
	}
}

func TestS10WhatRecoveryFindsIsDurable(t *testing.T) {
	for seed := range uint64(10) {
		r := newRig(t, seed)
		b := newBatch(batch.Producer{ID: 1}, 1, small, 0)
		_, err := r.log(0).Append(t.Context(), b, 0, 0)
		must(t, err)
		r.restart(killed)

		span, err := r.log(0).Append(t.Context(), slices.Clone(b), 1, time.Second)
		must(t, err)
		equal(t, "span", span, storage.Span{End: 1})
		equal(t, "synced end", r.log(0).Offsets().Synced, 1)
		r.restart(powerCut)
		r.written[0] = []batch.Batch{b}
		r.wantIntact(0)
	}
}

func TestS11ReplayDoesNotUndoATruncation(t *testing.T) {
	var synced int64
	atEveryOperation(t, func(r *rig) {
		r.produce(0, 3, small)
		must(t, r.log(0).TruncateTail(1))
		r.written[0] = r.written[0][:1]
	}, func(r *rig) error {
		err := r.tryAppend(0, large)
		r.settle()
		synced = r.log(0).Offsets().Synced
		if err != nil {
			r.written[0] = append(r.written[0], nil) // Too torn to be adopted.
		}
		return err
	}, func(r *rig, _ bool) { r.wantPrefix(0, synced) })
}

func TestS11SmallAppendWaitsForTheLargeOneBeforeIt(t *testing.T) {
	r := newRig(t, 1)
	r.append(0, large)
	r.disk.SetFault(func(op simdisk.Op) error {
		if is(simdisk.Sync, ".log")(op) {
			r.disk.SetFault(nil)
			r.append(0, small)
			r.produce(1, 1, small) // The journal is not held up.
			equal(t, "synced end during the sync", r.log(0).Offsets().Synced, 0)
		}
		return nil
	})
	r.settle()
	r.restart(powerCut)
	r.wantIntact(0)
	equal(t, "batches", len(r.written[0]), 2)
}

func TestS11PowerCutWhileASmallAppendFollowsALargeOne(t *testing.T) {
	for ops, finished := 0, false; !finished; ops++ {
		r := newRig(t, uint64(ops))
		r.append(0, large)
		log, halt, followed, following := r.log(0), simdisk.HaltAfter(ops), false, false
		r.disk.SetFault(func(op simdisk.Op) error {
			if is(simdisk.Sync, ".log")(op) && !followed {
				followed, following = true, true
				r.append(0, small)
				following = false
			}
			if following {
				return nil // A failed write would wait for the sync that this call holds up.
			}
			return halt(op)
		})
		r.settle()
		synced := log.Offsets().Synced
		finished = !r.disk.Halted()
		r.restart(powerCut)
		r.wantPrefix(0, synced)
	}
}

func TestS13FailedCheckpointKeepsItsJournalFile(t *testing.T) {
	for seed := range uint64(10) {
		r := newRig(t, seed, journalOf(8<<10))
		r.produce(0, 5, small)
		r.failOnce(is(simdisk.Sync, r.segments(0)[0]), syscall.EIO)
		r.produce(1, 100, small)
		wantError(t, r.log(0).Err(), storage.ErrOffline)
		equal(t, "journal files", len(r.files(storeDir, ".journal")), 3)

		r.restart([]stop{powerCut, closed}[seed%2])
		r.wantIntact(0)
		r.wantIntact(1)
		equal(t, "journal files", len(r.files(storeDir, ".journal")), 2)
	}
}

func TestS5ReserveStopsAppendsUntilThereIsRoom(t *testing.T) {
	r := newRig(t, 1, segmentsOf(100<<10), func(r *rig) {
		r.disk.SetCapacity(2 << 20)
		r.opts.ReserveBytes = 1 << 20
	})
	for r.tryAppend(0, 10<<10) == nil {
		r.settle()
	}
	for range 1000 {
		wantError(t, r.tryAppend(0, 10<<10), storage.ErrDiskFull)
	}
	equal(t, "warnings", strings.Count(r.output.String(), "\n"), 1)
	if free := 2<<20 - r.disk.Used(); free < 512<<10 {
		t.Errorf("only %d bytes are left of the reserve", free)
	}
	must(t, r.log(0).TrimHead(r.log(0).Offsets().Appended))
	r.produce(0, 3, 10<<10)
	r.wantIntact(0)
}

func TestS5FullDiskAtEveryPoint(t *testing.T) {
	for room := int64(0); room < 3000; room += 97 {
		r := newRig(t, uint64(room), segmentsOf(1024), journalOf(2<<10), func(r *rig) { r.opts.ReserveBytes = -1 })
		r.produce(0, 10, small)
		r.produce(1, 10, small)
		r.disk.SetCapacity(r.disk.Used() + room)
		var err error
		for err == nil {
			err = r.tryAppend(0, small)
			r.settle()
		}
		wantError(t, err, storage.ErrDiskFull)
		equal(t, "synced end", r.log(0).Offsets().Synced, int64(len(r.written[0])))

		r.disk.SetCapacity(1)
		r.wantIntact(0)
		r.restart([]stop{killed, closed}[room%2])
		r.wantIntact(0)
		must(t, r.log(0).TrimHead(8))
		must(t, r.store.RemoveLog(logID(1)))

		r.disk.SetCapacity(1 << 30)
		r.produce(0, 10, small)
		r.restart(powerCut)
		r.wantIntact(0)
	}
}

func TestS5FailedWriteLeavesNoTrace(t *testing.T) {
	for seed := range uint64(20) {
		r := newRig(t, seed)
		r.produce(0, 1, small)
		r.failOnce(is(simdisk.Write, ".log"), syscall.ENOSPC)
		wantError(t, r.tryAppend(0, 20), storage.ErrDiskFull)
		equal(t, "file size", len(r.read(r.segments(0)[0])), len(r.written[0][0]))
		r.produce(0, 1, small)
		r.restart(powerCut)
		r.wantIntact(0)
	}
}

func TestS5FullJournalFallsBackOnSegments(t *testing.T) {
	r := newRig(t, 1)
	r.failOnce(is(simdisk.Write, ".journal"), syscall.ENOSPC)
	r.produce(0, 2, small)
	r.restart(powerCut)
	r.wantIntact(0)
}

func TestS5FailedWriteStaysUndoneAfterAPowerCut(t *testing.T) {
	for seed := range uint64(1000) { // Some write the whole batch before failing.
		r := newRig(t, seed)
		r.produce(0, 1, 0)
		r.disk.SetFault(func(op simdisk.Op) error {
			if op.Kind == simdisk.Write {
				return syscall.EIO
			}
			if op.Kind == simdisk.Size { // A sync slips in before the undoing.
				r.disk.SetFault(nil)
				must(t, r.store.Checkpoint())
			}
			return nil
		})
		wantError(t, r.tryAppend(0, 0), syscall.EIO)
		r.restart(powerCut)
		r.wantIntact(0)
	}
}

func TestS10CatalogCopiesNeverTearTogether(t *testing.T) {
	for seed := range uint64(50) {
		r := newRig(t, seed)
		for partition := range int32(200) { // Enough for several sectors.
			r.log(partition)
		}
		r.failOnce(is(simdisk.Sync, "catalog.copy"), syscall.EIO)
		wantError(t, r.store.Checkpoint(), syscall.EIO)
		r.produce(0, 1, small)
		killed(r)
		r.failOnce(is(simdisk.Sync, "catalog"), simdisk.ErrHalted)
		wantError(t, r.open(), simdisk.ErrHalted)
		r.restart(powerCut)
		r.wantIntact(0)
	}
}
