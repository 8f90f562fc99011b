package storage_test

import (
	"errors"
	"testing"
	"time"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/storage"
	"github.com/leatstream/leat/storage/simdisk"
)

func (r *rig) removeAll(suffix string) func() {
	return func() {
		for _, path := range r.files(logDir(0), suffix) {
			r.remove(path)
		}
	}
}

func TestS5ATrimInsideASegmentFreesAFullDisk(t *testing.T) {
	for name, stop := range everyStop() {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 1, func(r *rig) { r.opts.ReserveBytes = -1 })
			r.wantAt(0, batch.Producer{ID: 1}, 0)
			r.written[0] = make([]batch.Batch, 2)
			r.produce(0, 40, 10<<10)
			r.disk.SetCapacity(r.disk.Used())
			wantError(t, r.tryAppend(0, 10<<10), storage.ErrDiskFull)
			must(t, r.log(0).TrimHead(17))
			r.produce(0, 5, 10<<10)

			r.restart(stop, r.removeAll(".index"))
			r.wantIntact(0)
			equal(t, "Bytes", r.log(0).Bytes(), int64(30*len(r.written[0][2])))
			r.wantAt(0, batch.Producer{ID: 1}, time.Second) // P3: there was no room for a snapshot at first.
		})
	}
}

func TestASlowLogsFilesGoInTime(t *testing.T) {
	r := newRig(t, 1)
	for end := int64(1); end <= 60; end++ {
		r.produce(0, 1, large)
		must(t, r.log(0).TrimHead(max(end-4, 0)))
	}
	r.wantIntact(0)
	var length int
	for _, path := range r.segments(0) {
		length += len(r.read(path))
	}
	if length > 13*large {
		t.Errorf("the files of 4 batches are as long as %d", length/large)
	}
}

func TestTrimsShareOneSaveOfTheCatalog(t *testing.T) {
	r := newRig(t, 1)
	var trims []storage.Trim
	for partition := range int32(20) {
		r.produce(partition, 2, small)
		trims = append(trims, storage.Trim{Log: r.log(partition), Start: 1, Epoch: 5})
	}
	trims[0].Epoch = 4
	saves := r.count(is(simdisk.Sync, "catalog"))
	errs := r.store.Trim(trims)
	wantError(t, errs[0], storage.ErrOutOfRange)
	must(t, errors.Join(errs[1:]...))
	equal(t, "saves", *saves, 1)
	r.restart(powerCut)
	for partition := range int32(20) {
		equal(t, "start", r.log(partition).Offsets().Start, int64(min(partition, 1)))
	}
}

func TestStartKeeping(t *testing.T) {
	r := newRig(t, 1, segmentsOf(1024))
	r.produce(0, 30, small)
	must(t, r.log(0).TrimHead(2))
	size := int64(len(r.written[0][0]))
	for below := int64(2); below <= 30; below++ {
		for batches := int64(1); batches < 30; batches++ {
			for _, bytes := range []int64{batches * size, (batches-1)*size + 1} {
				start, err := r.log(0).StartKeeping(bytes, below)
				must(t, err)
				equal(t, "start", start, max(below-batches, 2))
			}
		}
	}
}

func TestRecordsKeepTheirAgeAcrossRestarts(t *testing.T) {
	for name, stop := range everyStop() {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 1)
			first := r.now
			const count = 500
			for range count {
				r.produce(0, 1, 1)
				r.now = r.now.Add(time.Hour)
			}
			r.restart(stop)
			for offset := range int64(count) {
				arrived := first.Add(time.Duration(offset) * time.Hour)
				said := r.log(0).ArrivedAt(offset)
				if said.Before(arrived) || said.Sub(arrived) > r.now.Sub(arrived)/8 || r.log(0).ArrivedBy(said) <= offset || r.log(0).ArrivedBy(arrived.Add(-1)) > offset {
					t.Fatalf("offset %d arrived at %v, and is said to have at %v", offset, arrived, said)
				}
			}
		})
	}
}

func TestAClockThatGoesBackAgesNoRecord(t *testing.T) {
	r := newRig(t, 1)
	r.produce(0, 1, small)
	right := r.now
	r.now = time.Unix(0, 0)
	r.produce(0, 1, small)
	equal(t, "expired", r.log(0).ArrivedBy(right.Add(-time.Second)), 0)
}

func TestP3ARetryOfALostAndTrimmedBatchIsRefused(t *testing.T) {
	r := newRig(t, 1)
	for sequence := range int32(2) {
		r.wantAt(int64(2*sequence), batch.Producer{ID: 1, Sequence: 2 * sequence}, 0)
	}
	r.wantAt(4, batch.Producer{ID: 2}, 0)
	size := len(newBatch(batch.Anonymous(), 2, 10, 0))
	r.restart(closed, func() { r.edit(r.segments(0)[0], flip(2*size-1)) })
	wantError(t, r.log(0).Damage(), storage.ErrCorrupt)
	must(t, r.log(0).TrimHead(4))
	for range 2 {
		must(t, r.log(0).Damage())
		r.wantRefused(storage.ErrUnknownProducer, batch.Producer{ID: 1, Sequence: 2}, time.Second)
		r.wantAt(4, batch.Producer{ID: 2}, time.Second)
		r.restart(powerCut)
	}
}

// sendMany has producer 1 write one batch, and then producer 2 the others.
func (r *rig) sendMany(batches int32) {
	r.wantAt(0, batch.Producer{ID: 1}, 0)
	for i := range batches - 1 {
		r.wantAt(int64(2+2*i), batch.Producer{ID: 2, Sequence: 2 * i}, 0)
	}
	r.settle()
}

// P3 too.
func TestS6PowerCutAtEveryOperationOfATrim(t *testing.T) {
	for _, start := range []int64{7, 20} {
		atEveryOperation(t, func(r *rig) {
			r.sendMany(10)
			must(t, r.log(0).TrimHead(2))
		}, func(r *rig) error { return r.log(0).TrimHead(start) }, func(r *rig, finished bool) {
			l := r.log(0)
			if got := l.Offsets().Start; got != 2 || finished {
				equal(t, "start", got, start)
			}
			batches, err := readAll(l, l.Offsets().Start, 1<<20)
			must(t, errors.Join(err, l.Damage()))
			equal(t, "batches", int64(len(batches)), 10-l.Offsets().Start/2)
			equal(t, "epoch", l.EpochBefore(l.Offsets().Start), 5)
			r.wantAt(0, batch.Producer{ID: 1}, time.Second)
		})
	}
}

// R9 and P3 too.
func TestS6PowerCutAtEveryOperationOfAReset(t *testing.T) {
	leader := newRig(t, 1)
	leader.sendMany(6)
	must(t, leader.log(0).TrimHead(7))
	origin, err := leader.log(0).Origin()
	must(t, err)
	equal(t, "origin", origin.Offset, 6)

	for name, own := range map[string]struct{ start, end int }{"new": {}, "behind": {0, 4}, "diverged": {0, 9}, "trimmed further": {8, 9}} {
		t.Run(name, func(t *testing.T) {
			atEveryOperation(t, func(r *rig) {
				r.segmentBytes = 1024
				for range own.end {
					b := newBatch(batch.Anonymous(), 1, 400, 0)
					_, err := r.log(0).Append(t.Context(), b, 7, 0)
					must(t, err)
					r.written[0] = append(r.written[0], b)
				}
				r.settle()
				must(t, r.log(0).TrimHead(int64(own.start)))
			}, func(r *rig) error { return r.log(0).Reset(origin) }, func(r *rig, finished bool) {
				if r.log(0).EpochBefore(6) != 5 && !finished {
					r.wantPrefix(0, int64(own.start))
					return
				}
				equal(t, "offsets", r.log(0).Offsets(), storage.Offsets{Start: 6, Appended: 6, Synced: 6})
				equal(t, "epoch", r.log(0).EpochBefore(6), 5)
				r.wantAt(0, batch.Producer{ID: 1}, time.Second)
				r.wantAt(6, batch.Producer{ID: 2, Sequence: 4}, time.Second) // The leader's copy may never be committed.
			})
		})
	}
}

func TestAnInterruptedStartMakesTheNextNoLonger(t *testing.T) {
	r := newRig(t, 1)
	r.produce(0, 1, small)
	for range 10 {
		killed(r)
		r.failOnce(is(simdisk.Write, "catalog"), simdisk.ErrHalted)
		wantError(t, r.open(), simdisk.ErrHalted)
	}
	killed(r)
	equal(t, "journal files", len(r.files(storeDir, ".journal")), 2)
	r.restart(powerCut)
	r.wantIntact(0)
}

func TestS5ATrimWorksWhereTheCatalogWouldGrow(t *testing.T) {
	r := newRig(t, 1, func(r *rig) { r.opts.ReserveBytes = -1 })
	r.produce(0, 2, small)
	for partition := range int32(700) {
		r.log(partition)
		if partition%25 == 0 {
			r.produce(0, 1, small)
			r.disk.SetCapacity(0)
			must(t, r.log(0).TrimHead(r.log(0).Offsets().Start+1))
			r.disk.SetCapacity(1 << 30)
			must(t, r.store.Checkpoint())
		}
	}
}
