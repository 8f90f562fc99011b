package storage_test

import (
	"bytes"
	"context"
	"slices"
	"testing"
	"testing/synctest"

	"pgregory.net/rapid"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/storage"
	"github.com/leatstream/leat/storage/simdisk"
)

func TestSegmentsHoldPlainBatches(t *testing.T) {
	r := newRig(t, 1, segmentsOf(1024))
	r.produce(0, 20, small)
	r.produce(0, 2, large)
	var stored []byte
	for _, path := range r.segments(0) {
		data := r.read(path)
		if size, _ := batch.Size(data); len(data) > 1024 && len(data) != size {
			t.Errorf("%s has %d bytes in several batches", path, len(data))
		}
		stored = append(stored, data...)
	}
	if !bytes.Equal(stored, slices.Concat(r.written[0]...)) {
		t.Error("the segments are not the batches back to back")
	}
	equal(t, "Bytes", r.log(0).Bytes(), int64(len(stored)))
}

func TestAppendReturnsBeforeTheSync(t *testing.T) {
	for _, size := range []int{small, large} {
		r := newRig(t, 1)
		var seen storage.Offsets
		var l *storage.Log
		l, err := r.store.OpenLog(logID(0), storage.LogConfig{OnSync: func() { seen = l.Offsets() }})
		must(t, err)
		span, err := l.Append(t.Context(), newBatch(batch.Anonymous(), 3, size, 0), 0, 0)
		must(t, err)
		equal(t, "span", span, storage.Span{Base: 0, End: 3})
		equal(t, "offsets", l.Offsets(), storage.Offsets{Appended: 3})
		r.step()
		equal(t, "what OnSync saw", seen, storage.Offsets{Appended: 3, Synced: 3})
	}
}

func TestAppendWaitsWhileTooMuchIsUnsynced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, 1, segmentsOf(1024))
		for range 32 {
			r.append(0, 1<<20)
		}
		for range 64 {
			r.append(1, 1024)
		}
		r.append(2, small) // Other logs are not held up.

		results := make(chan error, 3)
		appendLater := func(ctx context.Context, l *storage.Log) {
			go func() {
				_, err := l.Append(ctx, newBatch(batch.Anonymous(), 1, small, 0), 5, 0)
				results <- err
			}()
			synctest.Wait()
			equal(t, "appends that did not wait", len(results), 0)
		}
		ctx, cancel := context.WithCancel(t.Context())
		appendLater(ctx, r.log(0))
		cancel()
		wantError(t, <-results, context.Canceled)

		appendLater(t.Context(), r.log(1))
		must(t, r.store.RemoveLog(logID(1)))
		wantError(t, <-results, storage.ErrClosed)

		appendLater(t.Context(), r.log(0))
		must(t, r.store.Checkpoint())
		must(t, <-results)
		equal(t, "end", r.log(0).Offsets().Appended, 33)
	})
}

func TestReadsAgreeWithWhatWasWritten(t *testing.T) {
	r := newRig(t, 1, segmentsOf(400<<10))
	var batches []batch.Batch
	for i := range 600 {
		b := newBatch(batch.Anonymous(), 1+i%4, []int{10, 900, 2000}[i%3]+large*(i%97/96), int64(i))
		_, err := r.log(0).Append(t.Context(), b, int32(i/100), 0)
		must(t, err)
		batches = append(batches, b)
		if i%50 == 0 {
			r.settle()
		}
	}
	end := r.log(0).Offsets().Appended
	rapid.Check(t, func(t *rapid.T) {
		from := rapid.Int64Range(0, end-1).Draw(t, "from")
		first := slices.IndexFunc(batches, func(b batch.Batch) bool { return b.NextOffset() > from })
		last := rapid.IntRange(first, len(batches)-1).Draw(t, "last")
		maxBytes := rapid.IntRange(0, 1<<20).Draw(t, "maxBytes")
		var lent [][]byte
		got, err := r.log(0).Read(from, batches[last].NextOffset(), maxBytes, func(size int) []byte {
			lent = append(lent, make([]byte, size))
			return lent[0]
		})
		if err != nil || len(lent) != 1 || len(got) == 0 || &got[0] != &lent[0][0] {
			t.Fatalf("got %d bytes and %v after %d calls of alloc", len(got), err, len(lent))
		}
		if len(got) > max(maxBytes, len(batches[first])) {
			t.Fatalf("%d bytes are too many", len(got))
		}
		for _, want := range batches[first : last+1] {
			if rest, ok := bytes.CutPrefix(got, want); ok {
				got = rest
			} else {
				break
			}
		}
		if len(got) > 0 {
			t.Fatalf("%d bytes are not the right whole batches", len(got))
		}
	})
}

func TestReadAtTheEdges(t *testing.T) {
	r := newRig(t, 1)
	r.produce(0, 5, small)
	must(t, r.log(0).TrimHead(2))
	for _, c := range []struct {
		from, below int64
		batches     int
		err         error
	}{
		{from: 3, below: 3}, {from: 4, below: 3}, {from: 5, below: 9},
		{from: 3, below: 9, batches: 2},
		{from: 1, below: 5, err: storage.ErrOutOfRange},
		{from: -1, below: 5, err: storage.ErrOutOfRange},
		{from: 6, below: 9, err: storage.ErrOutOfRange},
	} {
		got, err := r.log(0).Read(c.from, c.below, 1<<20, allocate)
		wantError(t, err, c.err)
		equal(t, "bytes read", len(got), c.batches*len(r.written[0][0]))
	}
}

func TestSequentialReadsTouchEachByteOnce(t *testing.T) {
	r := newRig(t, 1, segmentsOf(1<<20))
	var from, touched int64
	catchUp := func() {
		for end := r.log(0).Offsets().Synced; from < end; {
			data, err := r.log(0).Read(from, end, 200<<10, func(size int) []byte {
				touched += int64(size)
				return allocate(size)
			})
			must(t, err)
			for ; len(data) > 0; from++ {
				data = data[len(r.written[0][from]):]
			}
		}
	}
	r.produce(0, 1000, 1500)
	r.produce(0, 10, large)
	catchUp()
	for range 100 { // At the tail, with something unsynced ahead.
		r.settle()
		r.append(0, small)
		catchUp()
	}
	r.settle()
	catchUp()
	equal(t, "bytes read", touched, r.log(0).Bytes())
}

func TestOffsetAtFindsTheFirstRecordOfATime(t *testing.T) {
	r := newRig(t, 1, segmentsOf(200<<10))
	var times []int64
	for i := range int64(300) {
		stamp := i*10 - i%7*25 // Not in order.
		_, err := r.log(0).Append(t.Context(), newBatch(batch.Anonymous(), 3, 1000, stamp), 0, 0)
		must(t, err)
		times = append(times, stamp, stamp+1, stamp+2)
	}
	check := func(start int) {
		for at := int64(-200); at < 3100; at += 13 {
			want := start + slices.IndexFunc(append(times[start:], at), func(stamp int64) bool { return stamp >= at })
			got, err := r.log(0).OffsetAt(at)
			must(t, err)
			equal(t, "offset", got, int64(want))
		}
	}
	check(0)
	must(t, r.log(0).TrimHead(301)) // Within a batch.
	check(301)
	r.restart(killed)
	check(301)
}

func TestEpochs(t *testing.T) {
	for name, stop := range everyStop() {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 1)
			for _, epoch := range []int32{2, 2, 5, 9} {
				_, err := r.log(0).Append(t.Context(), newBatch(batch.Anonymous(), 2, small, 0), epoch, 0)
				must(t, err)
			}
			r.settle()
			r.restart(stop)
			l := r.log(0)
			for offset, want := range map[int64]int32{-1: -1, 0: 2, 3: 2, 4: 5, 7: 9, 8: -1} {
				equal(t, "epoch", l.EpochAt(offset), want)
			}
			wantEnd := func(asked, epoch int32, end int64) {
				t.Helper()
				found, got := l.EpochEnd(asked)
				equal(t, "epoch and end", [2]int64{int64(found), got}, [2]int64{int64(epoch), end})
			}
			wantEnd(1, -1, 0)
			wantEnd(2, 2, 4)
			wantEnd(8, 5, 6)
			wantEnd(10, 9, 8)
			_, err := l.Append(t.Context(), newBatch(batch.Anonymous(), 1, small, 0), 8, 0)
			wantError(t, err, storage.ErrStaleEpoch)

			must(t, l.TruncateTail(5)) // Within epoch 5's only batch.
			wantEnd(10, 2, 4)
		})
	}
}

func TestAppendStamped(t *testing.T) {
	r := newRig(t, 1)
	follow := func(base int64, sequence int32) error {
		b := newBatch(batch.Producer{ID: 7, Sequence: sequence}, 2, small, 0)
		b.Stamp(base, 3)
		return r.log(0).AppendStamped(t.Context(), b, 0)
	}
	must(t, follow(0, 40))
	wantError(t, follow(1, 42), storage.ErrOutOfRange)
	wantError(t, follow(1<<40, 42), storage.ErrOutOfRange)
	must(t, follow(10, 42))
	damaged := newBatch(batch.Anonymous(), 1, small, 0)
	damaged.Stamp(12, 3)
	wantError(t, r.log(0).AppendStamped(t.Context(), flip(100)(damaged), 0), batch.ErrMalformed)
	r.settle()
	r.restart(powerCut)

	batches, err := readAll(r.log(0), 5, 1)
	must(t, err)
	equal(t, "batches", len(batches), 2)
	equal(t, "records in the gap", batches[0].Count(), 0)
	equal(t, "offset after the gap", batches[1].BaseOffset(), 10)

	// P1: once it leads, the follower knows the retry.
	span, err := r.log(0).Append(t.Context(), newBatch(batch.Producer{ID: 7, Sequence: 42}, 2, small, 0), 4, 1)
	must(t, err)
	equal(t, "span", span, storage.Span{Base: 10, End: 12})
}

func TestTrimHead(t *testing.T) {
	r := newRig(t, 1, segmentsOf(1024))
	r.produce(0, 30, small)
	before := r.log(0).Bytes()
	must(t, r.log(0).TrimHead(14))
	equal(t, "segments", len(r.segments(0)), 3)
	equal(t, "Bytes", r.log(0).Bytes(), before*16/30)
	wantError(t, r.log(0).TruncateTail(13), storage.ErrOutOfRange)
	r.restart(powerCut)
	equal(t, "offsets", r.log(0).Offsets(), storage.Offsets{Start: 14, Appended: 30, Synced: 30})
	r.wantIntact(0)

	wantError(t, r.log(0).TrimHead(31), storage.ErrOutOfRange)
	must(t, r.log(0).TrimHead(30))
	equal(t, "segments", len(r.segments(0)), 0)
	r.restart(powerCut)
	equal(t, "offsets", r.log(0).Offsets(), storage.Offsets{Start: 30, Appended: 30, Synced: 30})
	equal(t, "epoch before the start", r.log(0).EpochBefore(30), 5)
}

func TestSmallAppendsOfAllLogsShareOneSync(t *testing.T) {
	r := newRig(t, 1)
	syncs := r.count(isAnySync)
	for partition := range int32(100) {
		r.append(partition, small)
		r.append(partition, small)
	}
	r.settle()
	equal(t, "syncs", *syncs, 1)
	r.restart(powerCut)
	for partition := range int32(100) {
		r.wantIntact(partition)
	}
}

func isAnySync(op simdisk.Op) bool { return op.Kind == simdisk.Sync || op.Kind == simdisk.SyncDir }

func TestLargeAppendsAreWrittenOnce(t *testing.T) {
	r := newRig(t, 1)
	r.produce(0, 20, large)
	if extra := r.disk.Used() - r.log(0).Bytes(); extra > large {
		t.Errorf("the store has %d bytes besides the segment", extra)
	}
}
