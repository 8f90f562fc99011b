package storage_test

import (
	"testing"
	"time"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/storage"
)

func rising(id int64, sequence int32) batch.Producer {
	return batch.Rising(id<<16, sequence, uint32(sequence)*0x9e3779b1)
}

func TestP1RisingSequencesAreRecognisedAfterRestarts(t *testing.T) {
	const sent = 2 * batch.MaxInFlight
	r := newRig(t, 1, segmentsOf(1024))
	for i := range int32(sent) {
		r.wantAt(int64(2*i), rising(1, 7+3*i), time.Second)
	}
	r.settle()
	retryWindow := func(end int32) {
		t.Helper()
		for i := end - batch.MaxInFlight; i < end; i++ {
			r.wantAt(int64(2*i), rising(1, 7+3*i), time.Second)
		}
		last := 7 + 3*(end-1)
		r.wantRefused(storage.ErrUnknownProducer, rising(1, last-3*batch.MaxInFlight), time.Second)
		r.wantRefused(storage.ErrSequenceGap, rising(1, last-1), time.Second)
		for bit := range 32 {
			r.wantRefused(storage.ErrSequenceGap, batch.Rising(1<<16, last, uint32(last)*0x9e3779b1^1<<bit), time.Second)
		}
	}
	for _, stop := range []stop{powerCut, killed, closed} {
		r.restart(stop)
		retryWindow(sent)
	}
	must(t, r.log(0).TruncateTail(2*(sent-10)))
	retryWindow(sent - 10)
	must(t, r.log(0).TrimHead(2*(sent-10)))
	r.restart(powerCut)
	retryWindow(sent - 10)
}

func TestP3ARisingProducerThatMayBeForgottenIsRefused(t *testing.T) {
	const month = 30 * 24 * time.Hour
	r := newRig(t, 1)
	r.wantAt(0, rising(1, 5), time.Second)
	r.now = r.now.Add(month)
	r.wantAt(2, rising(2, 5), time.Second)
	r.wantRefused(storage.ErrUnknownProducer, rising(1, 5), month)
	r.wantRefused(storage.ErrUnknownProducer, rising(1, 6), month)
	r.wantAt(4, rising(3, 9), month/2) // It is younger than the one that was forgotten.
}
