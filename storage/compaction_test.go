package storage_test

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/storage"
	"github.com/leatstream/leat/storage/simdisk"
)

func TestCompactionKeepsEachKeysLatestRecordAtItsOffset(t *testing.T) {
	r := newRig(t, 1)
	r.put(1, "a=1 b=1 =keyless", "a=2", "c=1")
	r.put(2, "b=2", "a=3 c", "a=uncommitted")
	rules := r.rules()
	rules.Below--
	must(t, runPass(r.log(0), rules))
	for range 2 {
		r.wantRecords("2:=keyless 5:b=2 6:a=3 7:c 8:a=uncommitted")
		equal(t, "epoch of a removed record", r.log(0).EpochAt(4), 1)
		equal(t, "compaction", r.log(0).Compaction(), storage.Compaction{Clean: 8, Reach: 8})
		r.restart(powerCut)
	}
	must(t, r.log(0).TruncateTail(8))
	r.put(3, "d=1")
	r.restart(powerCut)
	r.wantRecords("2:=keyless 5:b=2 6:a=3 7:c 8:d=1")
}

func TestAPassMayEndInsideABatch(t *testing.T) {
	r := newRig(t, 1)
	r.put(1, "a=1 a=2 a=3")
	rules := r.rules()
	rules.Below = 2
	must(t, runPass(r.log(0), rules))
	r.wantRecords("1:a=2 2:a=3")
	r.compact()
	r.wantRecords("2:a=3")
}

func TestCompactionGivesSpaceBackAndMergesSegments(t *testing.T) {
	r := newRig(t, 1, segmentsOf(1<<10))
	for i := range 200 {
		r.put(int32(i/100), fmt.Sprint("a=", i))
	}
	r.compact()
	r.wantRecords("199:a=199")
	equal(t, "batches, of which each epoch has one gap", len(r.batches()), 3)
	equal(t, "segments", len(r.segments(0)), 1)
	equal(t, "size", r.log(0).Bytes(), int64(len(r.read(r.segments(0)[0]))))

	gap, err := r.log(0).Read(10, 20, 1<<20, allocate)
	must(t, err)
	if !bytes.Equal(gap, batch.Empty(10, 10, 0)) {
		t.Fatalf("a read inside a gap got %x", gap)
	}
}

func TestCompactionKeepsCompression(t *testing.T) {
	long := strings.Repeat("x", 500)
	for c := batch.None; c <= batch.Zstd; c++ {
		r := newRig(t, 1)
		r.putBatch(1, keyed(batch.Anonymous(), c, "a=1 b="+long+" a=2"))
		r.compact()
		r.wantRecords("1:b=" + long + " 2:a=2")
		equal(t, "compression", r.batches()[0].Compression(), c)
	}
}

func TestATombstoneGoesOnlyAfterItsAgeAndOnceSeen(t *testing.T) {
	r := newRig(t, 1)
	r.put(1, "a=1 b=1", "a")
	r.now = r.now.Add(100 * tombstoneAge) // Its age counts from its first pass.
	r.compact()
	r.now = r.now.Add(tombstoneAge - time.Second)
	r.compact()
	r.wantRecords("1:b=1 2:a")

	r.restart(powerCut)
	at, wanted := r.log(0).NextPass(r.rules())
	if wait := at.Sub(r.now); !wanted || wait <= 0 || wait > time.Second+tombstoneAge/8 {
		t.Fatalf("the next pass is wanted: %t, in %v", wanted, wait)
	}
	r.now = at
	unseen := r.rules()
	unseen.SeenBelow = 2
	must(t, runPass(r.log(0), unseen))
	r.wantRecords("1:b=1 2:a")

	r.compact()
	r.restart(powerCut)
	r.wantRecords("1:b=1")
	equal(t, "compaction", r.log(0).Compaction(), storage.Compaction{Dropped: 3, Clean: 3, Reach: 3})
	_, wanted = r.log(0).NextPass(r.rules())
	equal(t, "whether another pass is wanted", wanted, false)
}

func TestALogWithLittleThatIsNewWaitsLongerForItsPass(t *testing.T) {
	r := newRig(t, 1)
	wait := func() time.Duration {
		at, wanted := r.log(0).NextPass(r.rules())
		equal(t, "whether a pass is wanted", wanted, true)
		return at.Sub(r.now)
	}
	twoMiB := strings.Repeat("x", 2<<20)
	r.put(1, "a="+twoMiB)
	r.compact()
	r.put(1, "b=1")
	equal(t, "wait", wait(), 45*time.Second)
	r.put(1, "c="+twoMiB)
	equal(t, "wait", wait(), 15*time.Second)

	rules := r.rules()
	rules.MaxKeys = 1
	must(t, runPass(r.log(0), rules))
	equal(t, "wait with keys left over", wait(), 0)
}

// P3
func TestAProducerOutlivesItsRecordsOnEveryReplica(t *testing.T) {
	nth := func(i int32) batch.Batch { return keyed(batch.Producer{ID: 7, Sequence: i}, batch.None, "a=old") }
	leader, follower := newRig(t, 1), newRig(t, 2)
	for i := range int32(100) {
		leader.putBatch(1, nth(i))
	}
	leader.put(1, "a=new")
	leader.compact()
	equal(t, "batches", len(leader.batches()), 1+batch.MaxInFlight+1)
	must(t, follower.copyFrom(leader, math.MaxInt))
	for _, r := range []*rig{leader, follower} {
		r.restart(powerCut)
		for i := int32(100 - batch.MaxInFlight); i < 100; i++ {
			span, err := r.log(0).Append(t.Context(), nth(i), 2, time.Second)
			must(t, err)
			equal(t, "offset of a retry", span.Base, int64(i))
		}
		r.wantRecords("100:a=new")
	}
}

// T5
func TestCompactionKeepsABatchThatDoesNotDecode(t *testing.T) {
	for c := batch.None; c <= batch.Zstd; c++ {
		r := newRig(t, 1)
		bad := keyed(batch.Anonymous(), c, "a=bad b="+strings.Repeat("x", 500))
		bad = bad[:len(bad)-9]
		bad.Seal(batch.Anonymous())
		r.put(1, "a=1", "c=1")
		r.putBatch(1, bad)
		r.put(1, "c=2", "b")
		r.dropTombstones()
		got := r.batches()
		equal(t, "batches", len(got), 5)
		if !bytes.Equal(got[0], r.written[0][0]) || !got[1].IsGap() || !bytes.Equal(got[2], bad) || got[4].Count() != 1 {
			t.Fatalf("%v: the log holds %x", c, got)
		}
	}
}

// aged returns a log of several segments, with values to remove and tombstones to drop.
func aged(t *testing.T, seed uint64) *rig {
	r := newRig(t, seed, segmentsOf(300))
	r.put(1, "a=1 b=1", "c=1", "d=1", "e=1", "a", "f=1")
	r.compact()
	r.now = r.now.Add(2 * tombstoneAge)
	r.put(2, "b=2", "g=1 d", "b=3", "h=1", "c=2", "b=4")
	return r
}

// S6, S11
func TestCompactionSurvivesACrashAtEveryStep(t *testing.T) {
	for name, how := range map[string][]stop{"killed": {killed, powerCut}, "power cut": {powerCut}} {
		t.Run(name, func(t *testing.T) {
			for ops, halted := 0, true; halted; ops++ {
				r := aged(t, uint64(ops))
				r.disk.SetFault(simdisk.HaltAfter(ops))
				_ = runPass(r.log(0), r.rules())
				halted = r.disk.Halted()
				for _, stop := range how {
					r.restart(stop)
					r.wantSameTable()
				}
				tombstoneKept := slices.ContainsFunc(r.batches(), func(b batch.Batch) bool { return b.BaseOffset() == 5 && b.Count() == 1 })
				if !tombstoneKept && r.log(0).Compaction().Dropped != 6 {
					t.Fatalf("after %d operations a tombstone is gone, and %+v does not say so", ops, r.log(0).Compaction())
				}
				r.compact()
				r.wantRecords("4:e=1 6:f=1 8:g=1 9:d 11:h=1 12:c=2 13:b=4")
				equal(t, "leftovers", len(r.files(logDir(0), ".tmp"))+len(r.files(logDir(0), ".swap")), 0)
			}
		})
	}
}

// S5
func TestCompactionThatFindsTheDiskFullLeavesTheLogWritable(t *testing.T) {
	for n, reached := 0, true; reached; n++ {
		r := aged(t, uint64(n))
		left := n
		r.disk.SetFault(func(op simdisk.Op) error {
			needsRoom := op.Kind == simdisk.Write || op.Kind == simdisk.Create || is(simdisk.Rename, ".tmp")(op)
			if needsRoom {
				if left--; left < 0 {
					return syscall.ENOSPC
				}
			}
			return nil
		})
		if err := runPass(r.log(0), r.rules()); err != nil {
			wantError(t, err, storage.ErrDiskFull)
		}
		reached = left < 0
		r.disk.SetFault(nil)
		r.wantSameTable()
		equal(t, "drafts", len(r.files(logDir(0), ".tmp")), 0)
		r.put(2, "i=1")
		r.compact()
		r.restart(powerCut)
		r.wantRecords("4:e=1 6:f=1 8:g=1 9:d 11:h=1 12:c=2 13:b=4 14:i=1")
	}
}

// S5
func TestCompactionMakesRoomOnADiskThatRefusesAppends(t *testing.T) {
	r := newRig(t, 1, segmentsOf(100<<10), func(r *rig) { r.opts.ReserveBytes = 20 << 10 })
	r.put(1, "kept="+strings.Repeat("x", 80<<10), "a=1")
	for range 8 {
		r.put(1, "a="+strings.Repeat("x", 70<<10))
	}
	r.put(1, "a=last")
	r.restart(closed)
	r.disk.SetCapacity(r.disk.Used() + 20<<10)
	wantError(t, r.tryAppend(0, small), storage.ErrDiskFull)

	wantError(t, runPass(r.log(0), r.rules()), storage.ErrDiskFull) // The first segment is too large to copy, yet.
	r.put(1, "b=1")
	r.compact()
	r.wantSameTable()
	if size := r.log(0).Bytes(); size > 81<<10 {
		t.Fatalf("the log has %d bytes", size)
	}
}

func TestACutWithinReachOfCompactionEmptiesTheLog(t *testing.T) {
	r := newRig(t, 1)
	r.put(1, "a=1", "b=1", "a=2")
	r.compact()
	must(t, r.log(0).TruncateTail(2))
	r.restart(powerCut)
	equal(t, "offsets", r.log(0).Offsets(), storage.Offsets{})
	equal(t, "compaction", r.log(0).Compaction(), storage.Compaction{})
}

// S6: a start adopts the batches that an interrupted cut has left.
func TestACutThatIsInterruptedKeepsTheLogWithinReach(t *testing.T) {
	atEveryOperation(t, func(r *rig) {
		r.segmentBytes = 128
		r.put(1, "a=1", "b=1", "a=lost")
		r.compact()
	}, func(r *rig) error { return r.log(0).TruncateTail(2) }, func(r *rig, _ bool) {
		must(t, r.log(0).TruncateTail(2))
		equal(t, "offsets", r.log(0).Offsets(), storage.Offsets{})
	})
}

// R9
func TestACopyThatMissedADroppedTombstoneIsOvertaken(t *testing.T) {
	leader, uncompacted, follower := newRig(t, 1), newRig(t, 2), newRig(t, 3)
	leader.put(1, "b=1", "a=1", "c=1", "a", "d=1")
	must(t, uncompacted.copyFrom(leader, math.MaxInt))
	must(t, follower.copyFrom(leader, 2))
	leader.dropTombstones()
	wantError(t, follower.copyFrom(leader, 1), storage.ErrOvertaken)

	// Begun on the leader, it is safe there, until another gives it the deleted value.
	must(t, follower.log(0).TruncateTail(0))
	must(t, follower.copyFrom(leader, 1))
	must(t, follower.copyFrom(uncompacted, 1))
	follower.restart(powerCut)
	wantError(t, follower.copyFrom(leader, 1), storage.ErrOvertaken)

	must(t, follower.log(0).TruncateTail(0))
	must(t, follower.copyFrom(leader, 1))
	follower.restart(powerCut)
	must(t, follower.copyFrom(leader, math.MaxInt))
	follower.wantSameTable()
	equal(t, "compaction", follower.log(0).Compaction(), leader.log(0).Compaction())
}

func TestACopyThatIsForcedToLeadCompactsWhatItThenWrites(t *testing.T) {
	leader, r := newRig(t, 1), newRig(t, 2)
	leader.put(1, "a=1", "b=1", "c=1", "d=1")
	leader.compact()
	must(t, r.copyFrom(leader, 1))
	r.put(2, "a=2", "e=1", "e=2")
	r.compact()
	r.wantRecords("1:a=2 3:e=2")
}

func TestAPatchThatCouldBringAKeyBackIsRefused(t *testing.T) {
	for _, damagedOneDropped := range []bool{true, false} {
		r, helper := newRig(t, 1), newRig(t, 2)
		r.put(1, "a=1", "b=1", "a", "c=1")
		must(t, helper.copyFrom(r, math.MaxInt))
		if at := 30; damagedOneDropped {
			r.dropTombstones()
			r.edit(r.segments(0)[0], flip(at)) // the gap that was a=1
		} else {
			helper.dropTombstones()
			r.edit(r.segments(0)[0], flip(2*len(r.written[0][0])+at)) // the tombstone
		}
		wantError(t, r.healFrom(helper), storage.ErrOvertaken)
	}
}

// P3
func TestMendingTheGapThatHoldsTheStartKeepsTrimmedProducers(t *testing.T) {
	r, helper := newRig(t, 1), newRig(t, 2)
	first := keyed(batch.Producer{ID: 7}, batch.None, "p=1")
	r.putBatch(1, first)
	r.put(1, "a=1", "a=2", "a=3")
	r.compact()
	must(t, helper.copyFrom(r, math.MaxInt))
	must(t, r.log(0).TrimHead(2))
	r.edit(r.segments(0)[0], flip(len(first)+30))
	must(t, r.healFrom(helper))
	r.restart(closed, func() { must(t, r.disk.RemoveAll(logDir(0)+"/0.producers")) })
	r.putBatch(1, keyed(batch.Producer{ID: 7, Sequence: 1}, batch.None, "p=2"))
	r.wantRecords("3:a=3 4:p=2")
}
