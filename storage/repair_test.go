package storage_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/storage"
	"github.com/leatstream/leat/storage/simdisk"
)

// The logs of these tests have three segments of six batches, each batch from a
// producer of its own, in three epochs. Some have a second index entry.
const (
	perSegment = 6
	replicated = 3 * perSegment
	medium     = 14 << 10
)

// replica returns a rig with such a log, the same on every call.
func replica(t *testing.T, seed uint64, valueSize int) *rig {
	t.Helper()
	r := newRig(t, seed)
	r.fill(valueSize)
	return r
}

func (r *rig) fill(valueSize int) {
	r.t.Helper()
	r.segmentBytes = perSegment * int64(len(newBatch(batch.Anonymous(), 1, valueSize, 0)))
	for i := range int64(replicated) {
		r.stamp += 10
		b := newBatch(batch.Producer{ID: i}, 1, valueSize, r.stamp)
		b.Stamp(i, 3+int32(i/8))
		must(r.t, r.log(0).AppendStamped(r.t.Context(), b, 0))
		r.written[0] = append(r.written[0], b)
	}
	r.settle()
}

// spoil changes the segment that holds offset, given that batch's place in it.
func (r *rig) spoil(offset int, change func(data []byte, at int) []byte) {
	r.t.Helper()
	r.edit(segmentPath(offset), func(data []byte) []byte { return change(data, offset%perSegment*len(r.written[0][0])) })
}

func segmentPath(offset int) string {
	return fmt.Sprintf("%s/%020d.log", logDir(0), offset-offset%perSegment)
}

func flipped(field int, offsets ...int) func(*rig) {
	return func(r *rig) {
		for _, offset := range offsets {
			r.spoil(offset, func(data []byte, at int) []byte { return flip(at + field)(data) })
		}
	}
}

func cutIn(offset int) func(*rig) {
	return func(r *rig) { r.spoil(offset, func(data []byte, at int) []byte { return data[:at+70] }) }
}

func removed(offsets ...int) func(*rig) {
	return func(r *rig) {
		for _, offset := range offsets {
			r.remove(segmentPath(offset))
		}
	}
}

func (r *rig) removeCaches() {
	for _, path := range slices.Concat(r.files(logDir(0), ".index"), r.files(logDir(0), ".producers")) {
		r.remove(path)
	}
}

// Places in a batch.
const inBaseOffset, inLength, inEpoch, inLastOffset, inPayload = 7, 11, 15, 26, 120

func everyDamage() map[string]func(*rig) {
	all := map[string]func(*rig){
		"S2 several": func(r *rig) { flipped(inLength, 1, 3, 13)(r); flipped(inPayload, 5, 6, 17)(r) },
		"S2 zeroed": func(r *rig) {
			r.spoil(7, func(data []byte, at int) []byte { return slices.Replace(data, at, 4*at, make([]byte, 3*at)...) })
		},
		"S3 sealed cut":  cutIn(8),
		"S3 tail cut":    cutIn(14),
		"S3 emptied":     func(r *rig) { r.spoil(12, func([]byte, int) []byte { return nil }) },
		"S7 first":       removed(0),
		"S7 middle":      removed(6),
		"S7 last":        removed(12),
		"S7 all":         removed(0, 6, 12),
		"S7 folder":      func(r *rig) { r.remove(logDir(0)) },
		"S7 and S2":      func(r *rig) { removed(6)(r); flipped(inLength, 2, 15)(r) },
		"S7 and S3 tail": func(r *rig) { removed(0)(r); cutIn(16)(r) },
	}
	for name, field := range map[string]int{"base offset": inBaseOffset, "length": inLength, "epoch": inEpoch, "last offset": inLastOffset, "payload": inPayload} {
		all["S2 sealed "+name], all["S2 active "+name] = flipped(field, 2), flipped(field, 14)
	}
	return all
}

// scrub reads all of a log that it can.
func scrub(l *storage.Log) error {
	for from := l.Offsets().Start; ; {
		_, err := readAll(l, from, 1<<20)
		damage, ok := errors.AsType[*storage.CorruptError](err)
		if !ok {
			return err
		}
		from = damage.Lost.End
	}
}

// lostIn returns the first loss that a log knows of, or an empty span.
func lostIn(l *storage.Log) storage.Span {
	if damage, ok := errors.AsType[*storage.CorruptError](l.Damage()); ok {
		return damage.Lost
	}
	return storage.Span{}
}

// patchFor returns at most n of the batches that hold lost offsets.
func patchFor(batches []batch.Batch, lost storage.Span, n int) []byte {
	wanted := slices.DeleteFunc(slices.Clone(batches), func(b batch.Batch) bool {
		return b.NextOffset() <= lost.Base || b.BaseOffset() >= lost.End
	})
	return slices.Concat(wanted[:min(n, len(wanted))]...)
}

// repairOnce gives a log at most n of the batches that it asks for.
func repairOnce(l *storage.Log, batches []batch.Batch, n int) error {
	lost := lostIn(l)
	err := l.Repair(storage.Compaction{}, patchFor(batches, lost, n))
	switch next := lostIn(l); {
	case errors.Is(err, storage.ErrWrongBatch) && next.Base < lost.Base:
		return nil
	case err == nil && l.Damage() != nil && next.Base <= lost.Base:
		return fmt.Errorf("%w: after a repair of %v, %v is lost", storage.ErrCorrupt, lost, next)
	}
	return err
}

// heal repairs all the damage that the log knows of, n batches at a time.
func (r *rig) heal(n int) error {
	for l := r.log(0); l.Damage() != nil; {
		if err := repairOnce(l, r.written[0], n); err != nil {
			return err
		}
	}
	return nil
}

// wantHealed checks the log's batches, its times and its producers.
func (r *rig) wantHealed() {
	r.t.Helper()
	r.wantIntact(0)
	l := r.log(0)
	for _, b := range r.written[0][l.Offsets().Start:] {
		offset, err := l.OffsetAt(b.MaxTimestamp())
		must(r.t, err)
		equal(r.t, "offset by time", offset, b.BaseOffset())
		if b.ProducerID() != batch.NoProducer {
			span, err := l.Append(r.t.Context(), slices.Clone(b), 5, time.Second)
			must(r.t, err)
			equal(r.t, "offset of a retry", span.Base, b.BaseOffset())
		}
	}
}

func TestS2S3S7RepairMendsEveryDamage(t *testing.T) {
	for name, damage := range everyDamage() {
		for _, c := range []struct {
			size, perPatch int
			caches         bool
			start          int64
		}{
			{small, 1, false, 0}, {small, 100, true, 0}, {medium, 2, true, 0},
			{small, 2, false, 3}, {medium, 100, true, 3}, {small, 1, true, 15},
		} {
			t.Run(fmt.Sprintf("%s/%+v", name, c), func(t *testing.T) {
				r := replica(t, 1, c.size)
				must(t, r.log(0).TrimHead(c.start))
				r.restart(shutDown, func() {
					if !c.caches {
						r.removeCaches()
					}
					for base := 0; base+perSegment <= int(c.start); base += perSegment { // For damage to find.
						must(t, storage.WriteFile(r.disk, segmentPath(base), slices.Concat(r.written[0][base:][:perSegment]...)))
					}
					damage(r)
				})
				// Writes go on, and what is saved meanwhile must not mislead.
				above := newBatch(batch.Anonymous(), 1, large, 1000)
				above.Stamp(replicated, 5)
				must(t, r.log(0).AppendStamped(t.Context(), above, 0))
				r.written[0] = append(r.written[0], above)
				r.restart(shutDown)

				must(t, scrub(r.log(0)))
				must(t, r.heal(c.perPatch))
				r.wantHealed()
				r.restart(powerCut)
				r.wantHealed()
				equal(t, "marks", len(r.files(logDir(0), "damaged")), 0)
			})
		}
	}
}

func TestS7RepairRestoresTheFiles(t *testing.T) {
	r := replica(t, 1, small)
	r.restart(closed, func() { r.remove(logDir(0)) })
	must(t, r.heal(4))
	equal(t, "segments", len(r.segments(0)), 3)
	for i, path := range r.segments(0) {
		if !bytes.Equal(r.read(path), slices.Concat(r.written[0][i*perSegment:][:perSegment]...)) {
			t.Errorf("%s is not as it was", path)
		}
	}
	equal(t, "bytes", r.log(0).Bytes(), 3*r.segmentBytes)
}

func TestS7RepairOfALogThatStartsInsideABatch(t *testing.T) {
	for name, path := range map[string]string{"folder": logDir(0), "segment": segmentPath(0)} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 1, segmentsOf(1024))
			var batches []batch.Batch
			for i := range int64(6) {
				batches = append(batches, newBatch(batch.Anonymous(), 3, small, i))
				_, err := r.log(0).Append(t.Context(), batches[i], 1, 0)
				must(t, err)
			}
			must(t, r.log(0).TrimHead(4))
			r.restart(shutDown, func() { r.remove(path) })
			equal(t, "first lost offset", lostIn(r.log(0)).Base, 4)
			must(t, r.log(0).Repair(storage.Compaction{}, slices.Concat(batches...)))
			r.restart(powerCut)
			got, err := readAll(r.log(0), 4, 1)
			must(t, errors.Join(err, r.log(0).Damage()))
			if !bytes.Equal(slices.Concat(got...), slices.Concat(batches[1:]...)) {
				t.Error("the log has other batches")
			}
		})
	}
}

func TestS2ReplicasHealEachOther(t *testing.T) {
	for _, start := range []int64{0, 2} {
		a, b := replica(t, 1, small), replica(t, 2, small)
		for r, damage := range map[*rig]func(*rig){a: flipped(inLength, 1, 8, 15), b: flipped(inPayload, 3, 7, 16)} {
			must(t, r.log(0).TrimHead(start))
			r.restart(shutDown, func() { damage(r) })
			must(t, scrub(r.log(0)))
		}
		for range 6 {
			if lost := lostIn(a.log(0)); a.log(0).Damage() != nil {
				if patch, err := b.log(0).Read(lost.Base, lost.End, 1<<20, allocate); err == nil {
					must(t, a.log(0).Repair(storage.Compaction{}, patch))
				}
			}
			a, b = b, a
		}
		a.wantHealed()
		b.wantHealed()
	}
}

func TestS12RepairMendsALostFrame(t *testing.T) {
	r, journal, old := journalled(t, true)
	r.restart(loseUnflushed(old), func() { r.edit(journal, flip(2*512+100)) })
	equal(t, "loss", lostIn(r.log(0)), storage.Span{Base: old + 1, End: old + 2})
	must(t, r.heal(1))
	r.wantHealed()
	r.restart(powerCut)
	r.wantHealed()
}

func TestS2RepairTrustsNothing(t *testing.T) {
	r := replica(t, 1, small)
	must(t, r.log(0).Repair(storage.Compaction{}, []byte("with no damage, anything goes")))
	r.restart(shutDown, func() { flipped(inPayload, 5)(r) })
	must(t, scrub(r.log(0)))
	right := r.written[0][5]
	stamped := func(b batch.Batch, offset int64, epoch int32) []byte {
		b = slices.Clone(b)
		b.Stamp(offset, epoch)
		return b
	}
	writes := r.count(func(op simdisk.Op) bool { return op.Kind == simdisk.Write })
	for name, patch := range map[string][]byte{
		"nothing":      nil,
		"cut short":    right[:len(right)-1],
		"flipped":      flip(inPayload)(slices.Clone(right)),
		"earlier":      r.written[0][4],
		"later":        r.written[0][6],
		"other epoch":  stamped(right, 5, 4),
		"other size":   stamped(newBatch(batch.Anonymous(), 1, small+1, 0), 5, 3),
		"more offsets": stamped(newBatch(batch.Anonymous(), 2, small, 0), 5, 3),
		"straddling":   stamped(newBatch(batch.Anonymous(), 2, small, 0), 4, 3),
	} {
		wantError(t, r.log(0).Repair(storage.Compaction{}, patch), storage.ErrWrongBatch)
		equal(t, "loss after "+name, lostIn(r.log(0)), storage.Span{Base: 5, End: 6})
		equal(t, "writes after "+name, *writes, 0)
	}
	// What comes before and after the lost batch is not looked at.
	must(t, r.log(0).Repair(storage.Compaction{}, slices.Concat([]byte(r.written[0][4]), right, stamped(right, 6, 9))))
	r.wantHealed()
}

func TestS7RepairSurvivesAFaultAtEveryOperation(t *testing.T) {
	for name, c := range map[string]struct {
		damage func(*rig)
		start  int64
	}{
		"flip":             {flipped(inLength, 8), 0},
		"tail":             {cutIn(14), 0},
		"segments":         {removed(0, 6), 0},
		"folder":           {func(r *rig) { r.remove(logDir(0)) }, 3},
		"below a snapshot": {removed(6), 1},
		"around the start": {removed(12), 15},
		"before the start": {flipped(inLength, 1), 2},
	} {
		for _, fault := range []error{simdisk.ErrHalted, syscall.ENOSPC} {
			t.Run(fmt.Sprint(name, "/", fault), func(t *testing.T) {
				for ops, finished := 0, false; !finished; ops++ {
					r := replica(t, uint64(ops), small)
					must(t, r.log(0).TrimHead(c.start))
					r.restart(shutDown, func() { c.damage(r) })
					knownAtOpen, readable := r.log(0).Damage() != nil, r.readable()
					left := ops
					r.failOnce(func(simdisk.Op) bool { left--; return left < 0 }, fault)
					err := r.heal(4)
					if finished = left >= 0; finished {
						must(t, err)
					}
					r.disk.SetFault(nil)
					if !r.disk.Halted() && r.log(0).Err() == nil {
						must(t, r.heal(4))
						r.wantHealed()
						finished, readable = left >= 0, r.readable()
					}

					r.restart(powerCut)
					known, after := r.log(0).Damage() != nil, r.readable()
					if slices.ContainsFunc(readable, func(offset int64) bool { return !slices.Contains(after, offset) }) {
						t.Fatalf("after %d operations, only %v of %v can be read", ops, after, readable)
					}
					if knownAtOpen && !known && r.log(0).Damage() != nil {
						t.Fatalf("after %d operations, opening no longer finds %v", ops, r.log(0).Damage())
					}
					must(t, r.heal(4))
					r.wantHealed()
				}
			})
		}
	}
}

// readable returns the offsets that can be read.
func (r *rig) readable() (offsets []int64) {
	ends := r.log(0).Offsets()
	for offset := ends.Start; offset < ends.Appended; offset++ {
		if _, err := r.log(0).Read(offset, ends.Appended, 1, allocate); err == nil {
			offsets = append(offsets, offset)
		}
	}
	return offsets
}

func TestS7RepairReadsInProportionToTheLoss(t *testing.T) {
	for name, damage := range map[string]func(*rig){
		"missing": removed(0),
		"zeroed, with no index": func(r *rig) {
			r.removeCaches()
			r.spoil(0, func(data []byte, _ int) []byte { clear(data[:len(data)-2*large]); return data })
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 1)
			r.produce(0, 60, large)
			r.restart(shutDown, func() { damage(r) })
			must(t, scrub(r.log(0)))
			reads := r.count(func(op simdisk.Op) bool { return op.Kind == simdisk.Read && strings.HasSuffix(op.Path, ".log") })
			must(t, r.heal(1))
			if *reads > 60*8 {
				t.Errorf("repairing 60 batches took %d reads", *reads)
			}
			r.wantHealed()
		})
	}
}

func TestS2FollowerCutsADamagedLog(t *testing.T) {
	for name, damage := range everyDamage() {
		for _, cut := range []int64{2, 3, 8, 9, 12, 15} {
			t.Run(fmt.Sprint(name, "/", cut), func(t *testing.T) {
				r := replica(t, 1, small)
				r.restart(shutDown, func() { damage(r) })
				must(t, r.log(0).TruncateTail(cut))
				equal(t, "end", r.log(0).Offsets().Appended, cut)
				r.written[0] = r.written[0][:cut]
				for i := range int64(8) {
					b := newBatch(batch.Producer{ID: 100 + i}, 1, 2*small, 1000+i)
					b.Stamp(cut+i, 5)
					must(t, r.log(0).AppendStamped(t.Context(), b, 0))
					r.written[0] = append(r.written[0], b)
				}
				r.settle()
				must(t, scrub(r.log(0)))
				must(t, r.heal(2))
				r.wantHealed()
				r.restart(powerCut)
				r.wantHealed()
			})
		}
	}
}

func TestS2RepairOfMorePlacesThanALogTellsApart(t *testing.T) {
	r := newRig(t, 1, segmentsOf(16<<10))
	for range 2100 {
		r.append(0, 0)
		if len(r.written[0])%100 == 0 {
			r.settle()
		}
	}
	r.restart(shutDown, func() {
		r.removeCaches()
		for _, path := range r.segments(0) {
			r.edit(path, func(data []byte) []byte {
				for at, size := 0, len(r.written[0][0]); at < len(data); at += 2 * size {
					data[at+size-1] ^= 1
				}
				return data
			})
		}
	})
	must(t, r.log(0).Repair(storage.Compaction{}, slices.Concat(r.written[0]...)))
	r.wantIntact(0)
}

func TestS4FailedSyncOfARepairTakesTheLogOffline(t *testing.T) {
	r := replica(t, 1, small)
	r.restart(shutDown, func() { cutIn(14)(r) })
	l := r.log(0)
	r.failOnce(is(simdisk.Sync, ".log"), syscall.EIO)
	for range 2 {
		wantError(t, repairOnce(l, r.written[0], 100), storage.ErrOffline)
		equal(t, "first lost offset", lostIn(l).Base, 14)
	}
	r.restart(powerCut)
	must(t, r.heal(100))
	r.wantHealed()
}

func TestS2RepairedRecordIsFoundByItsTime(t *testing.T) {
	r := newRig(t, 1)
	for _, r.stamp = range []int64{0, 900, 10, 20, 30, 40, 50} { // Clocks differ.
		r.produce(0, 1, large)
	}
	r.restart(shutDown, func() {
		r.removeCaches()
		r.edit(r.segments(0)[0], flip(len(r.written[0][0])+inPayload))
	})
	must(t, r.heal(1))
	offset, err := r.log(0).OffsetAt(500)
	must(t, err)
	equal(t, "offset by time", offset, 1)
}

func TestS2ReplayDoesNotUndoARepair(t *testing.T) {
	r := newRig(t, 1)
	r.append(0, small)
	flipped(inPayload, 0)(r)
	r.settle() // The journal takes the damaged bytes.
	must(t, scrub(r.log(0)))
	wantError(t, r.log(0).Damage(), storage.ErrCorrupt)
	must(t, r.heal(1))
	r.restart(powerCut)
	r.wantHealed()
}

func TestS4APatchThatWasNotSyncedIsNotTrusted(t *testing.T) {
	for seed := range uint64(10) {
		r := newRig(t, seed)
		r.produce(0, 3, small)
		r.restart(shutDown, func() { flipped(inPayload, 0)(r) })
		must(t, scrub(r.log(0)))
		r.failOnce(is(simdisk.Sync, ".log"), syscall.EIO)
		wantError(t, r.heal(1), storage.ErrOffline)
		r.restart(killed)
		must(t, r.heal(1))
		r.restart(powerCut)
		r.wantHealed()
	}
}

func TestS4AFailedReplayIsNotTrustedWhenItsFrameIsLost(t *testing.T) {
	for seed := range uint64(10) {
		r := newRig(t, seed)
		r.produce(0, 1, small)
		r.produce(1, 1, small)
		journal := r.files(storeDir, ".journal")[0]
		r.restart(killed, func() { r.failOnce(is(simdisk.Sync, ".log"), syscall.EIO) })
		r.restart(killed, func() { r.edit(journal, flip(100)) })
		r.restart(powerCut)
		r.wantIntact(0)
	}
}
