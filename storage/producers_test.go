package storage_test

import (
	"math"
	"runtime"
	"testing"
	"time"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/storage"
)

// send appends a producer's batch of two records to the first log.
func (r *rig) send(p batch.Producer, resentAfter time.Duration) (storage.Span, error) {
	return r.log(0).Append(r.t.Context(), newBatch(p, 2, 10, 0), 5, resentAfter)
}

func (r *rig) wantAt(base int64, p batch.Producer, resentAfter time.Duration) {
	r.t.Helper()
	span, err := r.send(p, resentAfter)
	must(r.t, err)
	equal(r.t, "span", span, storage.Span{Base: base, End: base + 2})
}

func (r *rig) wantRefused(want error, p batch.Producer, resentAfter time.Duration) {
	r.t.Helper()
	before := r.log(0).Offsets()
	_, err := r.send(p, resentAfter)
	wantError(r.t, err, want)
	equal(r.t, "offsets after a refusal", r.log(0).Offsets(), before)
}

func TestP1RetriesOfAFullWindowGetTheirOffsets(t *testing.T) {
	const sent = 3 * batch.MaxInFlight
	r := newRig(t, 1, segmentsOf(1024))
	for i := range int32(sent) {
		r.wantAt(int64(2*i), batch.Producer{ID: 1, Sequence: 2 * i}, 0)
	}
	r.settle()
	retryWindow := func(end int32) {
		t.Helper()
		for i := end - batch.MaxInFlight; i < end; i++ {
			r.wantAt(int64(2*i), batch.Producer{ID: 1, Sequence: 2 * i}, time.Second)
		}
		r.wantRefused(storage.ErrSequenceGap, batch.Producer{ID: 1, Sequence: 2 * (end - batch.MaxInFlight - 1)}, time.Second)
		equal(t, "end", r.log(0).Offsets().Appended, int64(2*end))
	}
	retryWindow(sent)
	for _, stop := range []stop{powerCut, killed, closed} {
		r.restart(stop)
		retryWindow(sent)
	}

	must(t, r.log(0).TrimHead(1)) // This takes a snapshot, which the cut must undo.
	must(t, r.log(0).TruncateTail(2*(sent-10)))
	retryWindow(sent - 10)
	r.wantAt(2*(sent-10), batch.Producer{ID: 2}, 0)
	r.wantAt(2*(sent-9), batch.Producer{ID: 1, Sequence: 2 * (sent - 10)}, time.Second)
}

func TestP2GapsAreRefused(t *testing.T) {
	r := newRig(t, 1)
	r.wantRefused(storage.ErrUnknownProducer, batch.Producer{ID: 1, Sequence: 2}, 0)
	r.wantAt(0, batch.Producer{ID: 1}, 0)
	r.wantRefused(storage.ErrSequenceGap, batch.Producer{ID: 1, Sequence: 4}, 0)
	r.wantRefused(storage.ErrSequenceGap, batch.Producer{ID: 1, Sequence: 1}, 0)
	r.wantAt(2, batch.Producer{ID: 1, Sequence: 2}, 0)

	r.wantRefused(storage.ErrSequenceGap, batch.Producer{ID: 1, Epoch: 1, Sequence: 4}, 0)
	r.wantAt(4, batch.Producer{ID: 1, Epoch: 1}, 0)
	r.wantRefused(storage.ErrProducerFenced, batch.Producer{ID: 1, Sequence: 4}, 0)

	r.wantAt(6, batch.Anonymous(), 0)
	r.wantAt(8, batch.Anonymous(), time.Second)
}

func TestP2SequencesWrap(t *testing.T) {
	r := newRig(t, 1)
	b := newBatch(batch.Producer{ID: 1, Sequence: math.MaxInt32 - 2}, 2, 10, 0)
	b.Stamp(0, 5)
	must(t, r.log(0).AppendStamped(t.Context(), b, 0))
	for range 2 {
		r.wantAt(2, batch.Producer{ID: 1, Sequence: math.MaxInt32}, 0)
		r.wantAt(4, batch.Producer{ID: 1, Sequence: 1}, 0)
	}
}

func TestP3ProducersOutliveTheirBatches(t *testing.T) {
	r := newRig(t, 1)
	r.wantAt(0, batch.Producer{ID: 1}, 0)
	must(t, r.log(0).TrimHead(2))
	r.restart(powerCut)
	r.wantAt(0, batch.Producer{ID: 1}, time.Second)
	r.wantAt(2, batch.Producer{ID: 2}, time.Second)
	r.settle()

	// Without the snapshot, the log cannot tell.
	r.restart(killed, func() { r.remove(r.files(logDir(0), ".producers")[0]) })
	r.wantRefused(storage.ErrUnknownProducer, batch.Producer{ID: 1}, time.Second)
	r.wantAt(4, batch.Producer{ID: 3}, 0)
}

func TestP3IdleProducersAreForgotten(t *testing.T) {
	const month = 30 * 24 * time.Hour
	r := newRig(t, 1)
	r.wantAt(0, batch.Producer{ID: 1}, 0)
	r.now = r.now.Add(month)
	r.wantAt(2, batch.Producer{ID: 2}, 0)
	must(t, r.log(0).TrimHead(1))
	r.restart(closed)
	r.wantRefused(storage.ErrUnknownProducer, batch.Producer{ID: 1, Sequence: 2}, 0)
	r.wantRefused(storage.ErrUnknownProducer, batch.Producer{ID: 1}, month)
	r.wantAt(4, batch.Producer{ID: 3}, time.Minute) // It cannot be the one that was forgotten.
}

func TestP3ManyProducersTakeBoundedMemory(t *testing.T) {
	const count = 100_000
	store, err := storage.Open(t.TempDir(), storage.Options{})
	must(t, err)
	l := openAwaitedLog(t, store, 0, 0)
	b := newBatch(batch.Anonymous(), 1, 1, 0)
	send := func(id int64, resentAfter time.Duration) (storage.Span, error) {
		b.Seal(batch.Producer{ID: id})
		return l.Append(t.Context(), b, 0, resentAfter)
	}
	before := heapBytes()
	for id := range int64(count) {
		_, err := send(id, 0)
		must(t, err)
	}
	must(t, l.await(count))
	if grown := heapBytes() - before; grown > 4<<20 {
		t.Errorf("the heap grew by %d bytes", grown)
	}
	_, err = send(0, time.Hour)
	wantError(t, err, storage.ErrUnknownProducer)
	span, err := send(count-5000, time.Hour)
	must(t, err)
	equal(t, "offset of a retry", span.Base, count-5000)
	must(t, store.Close())
}

func heapBytes() int64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}
