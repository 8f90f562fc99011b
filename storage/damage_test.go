package storage_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/storage"
	"github.com/leatstream/leat/storage/simdisk"
)

func (r *rig) remove(path string) {
	r.t.Helper()
	must(r.t, r.disk.RemoveAll(path))
	must(r.t, r.disk.SyncDir(filepath.Dir(path)))
}

// wantWritesResume checks that a damaged log goes on above what it has lost.
func (r *rig) wantWritesResume(partition int32, lost storage.Span) {
	r.t.Helper()
	r.wantLost(partition, lost)
	r.wantLogged("a log is damaged")
	r.produce(partition, 2, small)
	r.restart(powerCut)
	r.wantLost(partition, lost)
}

func TestS2FlippedBitIsReportedAndNeverServed(t *testing.T) {
	fields := map[string]int{"payload": 120, "base offset": 7, "length": 11, "epoch": 15, "magic": 16, "last offset": 26}
	for field, at := range fields {
		for stopName, stop := range everyStop() {
			for _, offset := range []int64{2, 6, 14} { // Sealed, first in its segment, and active.
				t.Run(fmt.Sprint(field, "/", stopName, "/", offset), func(t *testing.T) {
					r := newRig(t, 1, segmentsOf(1024))
					r.produce(0, 18, small)
					must(t, r.store.Checkpoint())
					path := r.segments(0)[offset/6]
					r.restart(stop, func() { r.edit(path, flip(int(offset%6)*len(r.written[0][0])+at)) })
					damaged := r.read(path)

					before, err := readAll(r.log(0), 0, 1<<20)
					damage, ok := errors.AsType[*storage.CorruptError](err)
					if !ok || int64(len(before)) != offset || damage.Path != path || damage.Lost.Base != offset {
						t.Fatalf("read %d batches, and then %v", len(before), err)
					}
					if field == "payload" || field == "base offset" || field == "epoch" {
						equal(t, "end of the loss", damage.Lost.End, offset+1)
					}
					r.wantWritesResume(0, damage.Lost)
					if !bytes.HasPrefix(r.read(path), damaged) {
						t.Error("the damaged file was not kept")
					}
				})
			}
		}
	}
}

func TestS2CuttingTheDamageOffAllowsARefill(t *testing.T) {
	for name, damage := range map[string]func(*rig){
		"flip":    func(r *rig) { r.edit(r.segments(0)[1], flip(500)) },
		"cut":     func(r *rig) { r.edit(r.segments(0)[2], cutOff(300)) },
		"segment": func(r *rig) { r.remove(r.segments(0)[1]) },
		"folder":  func(r *rig) { r.remove(logDir(0)) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 1, segmentsOf(1024))
			r.produce(0, 18, small)
			r.restart(closed, func() { damage(r) })
			_, err := readAll(r.log(0), 0, 1)
			wantError(t, err, storage.ErrCorrupt)
			found, _ := errors.AsType[*storage.CorruptError](r.log(0).Damage())
			must(t, r.log(0).TruncateTail(found.Lost.Base))
			for _, b := range r.written[0][found.Lost.Base:] {
				must(t, r.log(0).AppendStamped(t.Context(), b, 0))
			}
			r.settle()
			r.wantIntact(0)
			r.restart(powerCut)
			r.wantIntact(0)
		})
	}
}

func TestS3DamagedTailKeepsItsOffsets(t *testing.T) {
	size := len(newBatch(batch.Anonymous(), 1, large, 0))
	for name, c := range map[string]struct {
		change   func([]byte) []byte
		lostFrom int64
	}{
		"truncate -s -7": {cutOff(7), 2},
		"whole batches":  {cutOff(2 * size), 1},
		"all of it":      {cutOff(3 * size), 0},
		"flipped bit":    {flip(3*size - 9), 2},
	} {
		for stopName, stop := range everyStop() {
			t.Run(name+"/"+stopName, func(t *testing.T) {
				r := newRig(t, 1)
				r.produce(0, 3, large)
				path := r.segments(0)[0]
				r.restart(stop, func() { r.edit(path, c.change) })
				damaged := r.read(path)
				if len(damaged) < 3*size {
					wantError(t, r.log(0).Damage(), storage.ErrCorrupt)
				}
				r.wantWritesResume(0, storage.Span{Base: c.lostFrom, End: 3})
				if !bytes.HasPrefix(r.read(path), damaged) {
					t.Error("the damaged file was not kept")
				}
				_, err := r.log(0).OffsetAt(r.written[0][2].MaxTimestamp())
				wantError(t, err, storage.ErrCorrupt)
			})
		}
	}
}

func TestS3JournalRepairsADamagedTail(t *testing.T) {
	r := newRig(t, 1)
	r.produce(0, 2, small)
	r.restart(killed, func() { r.edit(r.segments(0)[0], cutOff(7)) })
	r.wantIntact(0)
}

func TestS7MissingFilesAreDamage(t *testing.T) {
	for name, c := range map[string]struct {
		path func(*rig) string
		lost storage.Span
	}{
		"first segment":  {func(r *rig) string { return r.segments(0)[0] }, storage.Span{Base: 0, End: 2}},
		"middle segment": {func(r *rig) string { return r.segments(0)[1] }, storage.Span{Base: 2, End: 4}},
		"last segment":   {func(r *rig) string { return r.segments(0)[2] }, storage.Span{Base: 4, End: 6}},
		"folder":         {func(*rig) string { return logDir(0) }, storage.Span{Base: 0, End: 6}},
	} {
		for stopName, stop := range map[string]stop{"closed": closed, "killed": killed} {
			t.Run(name+"/"+stopName, func(t *testing.T) {
				r := newRig(t, 1, segmentsOf(150<<10))
				r.produce(0, 6, large)
				r.produce(1, 2, small)
				r.restart(stop, func() { r.remove(c.path(r)) })
				damage, ok := errors.AsType[*storage.CorruptError](r.log(0).Damage())
				if !ok || damage.Lost.Base != c.lost.Base {
					t.Fatalf("opening found %v", damage)
				}
				r.wantWritesResume(0, c.lost)
				r.wantIntact(1)
			})
		}
	}
}

func TestS7CatalogSurvivesDamageToEitherCopy(t *testing.T) {
	r := newRig(t, 1)
	r.produce(0, 2, small)
	first, second := filepath.Join(storeDir, "catalog"), filepath.Join(storeDir, "catalog.copy")
	r.restart(killed, func() { r.edit(first, flip(20)) })
	r.restart(killed, func() { r.remove(second) })
	r.restart(killed, func() { r.remove(first) })
	r.wantIntact(0)

	killed(r)
	r.remove(first)
	r.edit(second, flip(20))
	wantError(t, r.open(), storage.ErrCorrupt)
}

func TestS8CachesAreRebuilt(t *testing.T) {
	for name, spoil := range map[string]func(r *rig, path, other string){
		"deleted":   func(r *rig, path, _ string) { r.remove(path) },
		"zeroed":    func(r *rig, path, _ string) { r.edit(path, func(b []byte) []byte { return make([]byte, len(b)) }) },
		"truncated": func(r *rig, path, _ string) { r.edit(path, cutOff(3)) },
		"flipped":   func(r *rig, path, _ string) { r.edit(path, flip(22)) },
		"swapped": func(r *rig, path, other string) {
			data := r.read(other)
			r.edit(path, func([]byte) []byte { return data })
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 1, segmentsOf(150<<10))
			r.produce(0, 100, 4000)
			r.produce(1, 130, 3000)
			last := newBatch(batch.Producer{ID: 9}, 1, small, 1e6)
			_, err := r.log(0).Append(t.Context(), last, 5, 0)
			must(t, err)
			r.written[0] = append(r.written[0], last)
			shutDown(r)
			caches := func(partition int32) []string {
				return slices.Concat(r.files(logDir(partition), ".index"), r.files(logDir(partition), ".producers"))
			}
			mine, theirs := caches(0), caches(1)
			equal(t, "cache files", len(mine), 4)

			for i, path := range mine {
				for _, other := range []string{theirs[i], mine[(i+1)%len(mine)]} {
					original := r.read(path)
					spoil(r, path, other)
					must(t, r.open())
					r.wantIntact(0)
					for offset := 0; offset < len(r.written[0]); offset += 10 {
						got, err := r.log(0).OffsetAt(r.written[0][offset].MaxTimestamp())
						must(t, err)
						equal(t, "offset by time", got, int64(offset))
					}
					span, err := r.log(0).Append(t.Context(), slices.Clone(last), 5, 1)
					must(t, err)
					equal(t, "offset of a retry", span.Base, 100)
					shutDown(r)
					must(t, storage.WriteFile(r.disk, path, original))
				}
			}
		})
	}
}

func TestS8StaleCachesAreIgnored(t *testing.T) {
	r := newRig(t, 1)
	r.produce(0, 40, 4000)
	r.restart(shutDown)
	stale := map[string][]byte{}
	for _, path := range slices.Concat(r.files(logDir(0), ".index"), r.files(logDir(0), ".producers")) {
		stale[path] = r.read(path)
	}
	must(t, r.log(0).TruncateTail(5))
	r.written[0] = r.written[0][:5]
	for i := range int32(60) {
		b := newBatch(batch.Producer{ID: 1, Sequence: i}, 1, 3000, 0)
		_, err := r.log(0).Append(t.Context(), b, 6, 0)
		must(t, err)
		r.written[0] = append(r.written[0], b)
	}
	r.restart(closed, func() {
		for path, data := range stale {
			must(t, storage.WriteFile(r.disk, path, data))
		}
	})
	r.wantIntact(0)
	span, err := r.log(0).Append(t.Context(), slices.Clone(r.written[0][35]), 6, 1)
	must(t, err)
	equal(t, "offset of a retry", span.Base, 35)
}

func TestS8BadLogDoesNotStopTheOthers(t *testing.T) {
	r := newRig(t, 1)
	r.produce(0, 2, small)
	r.produce(1, 2, small)
	bad := r.segments(0)[0]
	unwritable := func() {
		r.disk.SetFault(func(op simdisk.Op) error {
			if op.Path == bad && op.Kind == simdisk.Write {
				return syscall.EIO
			}
			return nil
		})
	}
	r.restart(powerCut, unwritable)
	_, err := r.store.OpenLog(logID(0), storage.LogConfig{})
	wantError(t, err, storage.ErrOffline)
	r.produce(1, 2, small)
	must(t, r.store.Checkpoint())

	r.restart(closed) // The journal has been kept for it.
	r.wantIntact(0)
	r.wantIntact(1)

	r.produce(0, 1, small)
	r.restart(killed, unwritable)
	must(t, r.store.RemoveLog(logID(0)))
	equal(t, "offsets", r.log(0).Offsets(), storage.Offsets{})
}

// journalled returns a rig whose active journal file begins with a frame of 512
// bytes for each of six appends, made in turn to two logs that had old batches.
func journalled(t *testing.T, recycled bool) (r *rig, journal string, old int64) {
	r, old = newRig(t, 1), 10
	for range 2 {
		r.produce(0, int(old)/2, small)
		r.produce(1, int(old)/2, small)
		must(t, r.store.Checkpoint())
	}
	if !recycled {
		r.restart(shutDown)
	}
	for i := range int32(6) {
		r.produce(i%2, 1, small)
	}
	return r, r.files(storeDir, ".journal")[0], old
}

// loseUnflushed is a power cut that takes all that only the journal vouches for.
func loseUnflushed(keep int64) stop {
	return func(r *rig) {
		powerCut(r)
		for partition := range int32(2) {
			r.edit(r.segments(partition)[0], func(data []byte) []byte { return data[:int(keep)*len(r.written[0][0])] })
		}
	}
}

func TestS12DamagedFrameHidesNothing(t *testing.T) {
	for _, recycled := range []bool{false, true} {
		for frame := range 5 {
			for _, at := range []int{3, 9, 17, 100} { // Tag, length, number and data.
				t.Run(fmt.Sprint(recycled, frame, at), func(t *testing.T) {
					r, journal, old := journalled(t, recycled)
					r.restart(loseUnflushed(old), func() { r.edit(journal, flip(frame*512+at)) })
					r.wantLogged("journal frame is damaged")
					victim, offset := int32(frame%2), old+int64(frame/2)
					r.wantIntact(1 - victim)
					r.wantWritesResume(victim, storage.Span{Base: offset, End: offset + 1})

					r, journal, _ = journalled(t, recycled)
					r.restart(killed, func() { r.edit(journal, flip(frame*512+at)) })
					r.wantIntact(0) // The segments still have it all.
					r.wantIntact(1)
				})
			}
		}
	}
}

func TestS12DamagedLastFrameLooksTorn(t *testing.T) {
	r, journal, old := journalled(t, true)
	r.restart(loseUnflushed(old), func() { r.edit(journal, flip(5*512+100)) })
	r.wantLogged("torn or damaged frames")
	r.wantIntact(0)
	r.wantPrefix(1, old+2)
}

func TestS12UntraceableLossNeedsConsent(t *testing.T) {
	for name, damage := range map[string]func(r *rig, journal string){
		"two frames": func(r *rig, journal string) {
			r.edit(journal, flip(512+100))
			r.edit(journal, flip(1024+100))
		},
		"file": (*rig).remove,
	} {
		t.Run(name, func(t *testing.T) {
			r, journal, _ := journalled(t, true)
			killed(r)
			damage(r, journal)
			wantError(t, r.open(), storage.ErrJournalLoss)
			r.opts.AcceptJournalLoss = true
			must(t, r.open())
			r.opts.AcceptJournalLoss = false
			r.restart(killed)
			r.wantIntact(0)
			r.wantIntact(1)
		})
	}
}

func TestS2BatchesAfterAZeroedPageAreServed(t *testing.T) {
	r := newRig(t, 1)
	r.produce(0, 2, small)
	// A record that holds a batch must not be taken for that batch.
	inner := newBatch(batch.Anonymous(), 1, small, 0)
	inner.Stamp(3, 5)
	var builder batch.Builder
	builder.Add(&batch.Record{Key: make([]byte, 5000), Value: inner})
	outer := builder.Finish()
	outer.Seal(batch.Anonymous())
	_, err := r.log(0).Append(t.Context(), outer, 5, 0)
	must(t, err)
	r.written[0] = append(r.written[0], outer)
	r.produce(0, 3, small)

	r.restart(closed, func() {
		r.edit(r.segments(0)[0], func(data []byte) []byte {
			clear(data[len(inner):4096])
			return data
		})
	})
	r.wantWritesResume(0, storage.Span{Base: 1, End: 3})
}

func TestS7UnknownSegmentsAreNotCut(t *testing.T) {
	dir := t.TempDir()
	store, err := storage.Open(dir, storage.Options{})
	must(t, err)
	stray := filepath.Join(dir, logID(0).String(), "00000000000000000500.log")
	must(t, os.Mkdir(filepath.Dir(stray), 0o700))
	must(t, os.WriteFile(stray, nil, 0o600))
	must(t, os.Truncate(stray, 1<<30))

	_, err = store.OpenLog(logID(0), storage.LogConfig{})
	wantError(t, err, storage.ErrCorrupt)
	_, err = os.Stat(stray)
	must(t, errors.Join(err, store.Close()))
}
