package spu_test

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/testcluster"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/storage/simdisk"
)

// P5, T5
func TestBadBatchesAreRefusedAndTheNodeCarriesOn(t *testing.T) {
	const limit = 1000
	f := start(t, client.MaxRecordSize(limit))
	anonymous := batch.Anonymous()
	good := newBatch(anonymous, batch.None, strings.Repeat("x", limit))
	flipped := bytes.Clone(good)
	flipped[100] ^= 1

	for _, malformed := range [][]byte{nil, []byte("not a batch"), good[:len(good)-1], append(bytes.Clone(good), good...), flipped, batch.Empty(0, 5, 0)} {
		_, err := f.send(malformed)()
		wantError(t, err, wire.MalformedBatch, `topic "t"`)
	}
	_, err := f.send(newBatch(anonymous, batch.None, strings.Repeat("x", limit+1)))()
	wantError(t, err, wire.TooLarge, "1001", "max-record-size is 1000")
	for _, compression := range []batch.Compression{batch.Gzip, batch.Snappy, batch.LZ4, batch.Zstd} {
		_, err := f.send(newBatch(anonymous, compression, string(make([]byte, 8<<20))))()
		wantError(t, err, wire.TooLarge, "expands")
	}

	stream, err := f.data.Produce(f.Ctx)
	f.Must(err)
	f.Must(stream.Send(&leatv1.ProduceRequest{Route: f.route, Appends: []*leatv1.Append{{SizeBytes: 1 << 31}}, Batches: good}))
	_, err = stream.Recv()
	wantError(t, wire.FromStatus(f.Ctx, err), wire.MalformedBatch)

	_, err = f.send(good)()
	f.Must(err)
	f.Want(strings.Repeat("x", limit))(f.Read(f.client))
}

func TestATopicTakesOnlyItsOwnCompression(t *testing.T) {
	f := start(t, client.TopicCompression(client.Zstd))
	text := strings.Repeat("x", 1000)
	_, err := f.send(newBatch(batch.Anonymous(), batch.Gzip, text))()
	wantError(t, err, wire.Invalid, `topic "t"`, "has compression zstd, and takes no gzip")
	for _, compression := range []batch.Compression{batch.Zstd, batch.None} {
		_, err := f.send(newBatch(batch.Anonymous(), compression, text))()
		f.Must(err)
	}
	f.Want(text, text)(f.Read(f.client))
}

// P1, P2
func TestSequences(t *testing.T) {
	f := start(t)
	for i, step := range []struct {
		epoch    int16
		sequence int32
		value    string
		offset   int64
		err      error
	}{
		{0, 1, "not the first", 0, wire.UnknownProducer},
		{0, 0, "a", 0, nil},
		{0, 2, "after a gap", 0, wire.SequenceGap},
		{0, 1, "b", 1, nil},
		{0, 0, "a", 0, nil}, // late, from an old stream
		{1, 0, "c", 2, nil},
		{0, 2, "from the fenced epoch", 0, wire.ProducerFenced},
	} {
		offset, err := f.send(newBatch(batch.Producer{ID: 9, Epoch: step.epoch, Sequence: step.sequence}, batch.None, step.value))()
		if offset != step.offset || !errors.Is(err, step.err) {
			t.Errorf("step %d: got offset %d, %v", i, offset, err)
		}
	}
	f.Want("a", "b", "c")(f.Read(f.client))
}

func briefly(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}

func TestOnlyABufferedTopicAcknowledgesBeforeTheSync(t *testing.T) {
	for name, options := range map[string][]client.TopicOption{"sync": nil, "buffered": {client.Buffered()}} {
		t.Run(name, func(t *testing.T) {
			f := start(t, options...)
			f.Produce(f.client, "first")
			p, consumer := f.Producer(f.client), f.Consumer(f.client)
			held, release := f.HoldSyncs()
			f.Must(p.Send(f.Ctx, client.Record{Value: []byte("second")}))
			<-held

			if name == "buffered" {
				f.Must(p.Flush(f.Ctx))
			} else {
				wantError(t, p.Flush(briefly(t)), context.DeadlineExceeded)
			}
			for record, err := range consumer.Records(briefly(t)) {
				if err == nil {
					t.Fatalf("saw %q before it was synced", record.Value)
				}
			}
			release()
			f.Must(p.Flush(f.Ctx))
			f.Want("first", "second")(f.Read(f.client))
		})
	}
}

// S10
func TestADuplicateWaitsForTheSyncOfItsOriginal(t *testing.T) {
	f := start(t)
	f.Produce(f.client, "first")
	held, release := f.HoldSyncs()
	b := newBatch(batch.Producer{ID: 9}, batch.None, "second")
	f.send(b)
	<-held

	var released atomic.Bool
	duplicate := f.send(b)
	time.AfterFunc(100*time.Millisecond, func() { released.Store(true); release() })
	if offset, err := duplicate(); offset != 1 || err != nil || !released.Load() {
		t.Fatalf("got offset %d, %v; sync released: %t", offset, err, released.Load())
	}
}

// S4
func TestAFailedSyncIsNeverAcknowledged(t *testing.T) {
	f := start(t)
	f.Produce(f.client, "safe")
	var failed atomic.Bool
	f.Disk.SetFault(func(op simdisk.Op) error {
		if op.Kind == simdisk.Sync && !failed.Swap(true) {
			return syscall.EIO
		}
		return nil
	})
	b := newBatch(batch.Producer{ID: 9}, batch.None, "in doubt")
	_, err := f.send(b)()
	wantError(t, err, wire.OutcomeUnknown)
	_, err = f.send(b)()
	wantError(t, err, wire.Unavailable)
	f.Want("safe")(f.Read(f.client))

	f.PowerCut()
	f.Resume()
	_, err = f.send(b)()
	f.Must(err)
	f.Want("safe", "in doubt")(f.Read(f.client))
}

// S5
func TestAFullDiskRefusesWritesUntilThereIsRoom(t *testing.T) {
	t.Parallel()
	f := withTopic(nodetest.Start(t, func(r *nodetest.Rig) { r.Disk.SetCapacity(16 << 20) }))
	f.Must(f.client.Admin().CreateTopic(f.Ctx, "hog"))
	f.Produce(f.client, "before")

	hog, err := f.client.Producer(f.Ctx, "hog")
	f.Must(err)
	for err == nil {
		f.Must(hog.Send(f.Ctx, client.Record{Value: make([]byte, 512<<10)}))
		err = hog.Flush(f.Ctx)
	}
	wantError(t, err, client.ErrDiskFull, "1 record was not stored")
	f.Want("before")(f.Read(f.client))

	f.Must(f.client.Admin().DeleteTopic(f.Ctx, "hog"))
	large := strings.Repeat("x", 1<<20)
	f.Until("writes resume", func() bool { _, err := f.send(newBatch(batch.Anonymous(), batch.None, large))(); return err == nil })
	f.Want("before", large)(f.Read(f.client))
}

// Large batches reach followers from the request's own memory, which the pool
// overwrites once it is let go.
func TestLargeBatchesReachEveryReplicaWhole(t *testing.T) {
	t.Parallel()
	c := nodetest.StartCluster(nodetest.NewGuard(t, nodetest.Patience), 1, testcluster.DefaultRoles(3))
	cl := c.Client()
	c.Must(cl.Admin().CreateTopic(c.Ctx, nodetest.Topic))
	p, err := cl.Producer(c.Ctx, nodetest.Topic)
	c.Must(err)
	value := func(i int64) []byte { return bytes.Repeat([]byte{byte(i)}, 100<<10) }
	const count = 40
	for i := range int64(count) {
		c.Must(p.Send(c.Ctx, client.Record{Value: value(i)}))
	}
	c.Must(p.Close(c.Ctx))
	c.Kill(1)
	consumer, err := cl.Consumer(c.Ctx, nodetest.Topic, client.FromBeginning(), client.StopAtEnd())
	c.Must(err)
	var read int64
	for record, err := range consumer.Records(c.Ctx) {
		if c.Must(err); !bytes.Equal(record.Value, value(read)) {
			t.Fatalf("record %d differs", read)
		}
		read++
	}
	if read != count {
		t.Fatalf("read %d records, want %d", read, count)
	}
}
