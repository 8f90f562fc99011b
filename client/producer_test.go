package client_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/nodetest"
)

func value(text string) client.Record { return client.Record{Value: []byte(text)} }

func TestRecordsComeBackExactly(t *testing.T) {
	for _, compression := range []client.Compression{client.NoCompression, client.Gzip, client.Snappy, client.LZ4, client.Zstd} {
		t.Run(compression.String(), func(t *testing.T) {
			r, c := start(t)
			at := time.UnixMilli(1_700_000_000_123)
			want := []client.Record{
				{Time: at, Key: []byte("k"), Value: []byte("a\xff\x00b")},
				{Time: at.Add(-time.Hour), Key: []byte{}, Value: []byte{}},
				{Time: at, Key: []byte("tombstone")},
				{Time: at, Value: []byte("h"), Headers: []client.Header{{Key: "b", Value: []byte("1")}, {Key: "a"}, {Key: "b", Value: []byte{}}}},
				{Time: at, Value: bytes.Repeat([]byte{0}, 2<<20)},
			}
			p := r.Producer(c, client.Compress(compression))
			for i := range want {
				r.Must(p.Send(r.Ctx, want[i]))
				want[i].Offset = int64(i)
			}
			r.Must(p.Close(r.Ctx))

			var got []client.Record
			for record, err := range r.Consumer(c, client.FromBeginning(), client.StopAtEnd()).Records(r.Ctx) {
				r.Must(err)
				got = append(got, record)
			}
			sameBytes := cmp.Comparer(func(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) })
			if diff := cmp.Diff(want, got, sameBytes); diff != "" {
				t.Error(diff)
			}
			partitions, err := c.Admin().Partitions(r.Ctx, topic)
			r.Must(err)
			if compressed := partitions[0].Bytes < 1<<20; compressed != (compression != client.NoCompression) {
				t.Errorf("stored in %d bytes", partitions[0].Bytes)
			}
		})
	}
}

func TestPartitioning(t *testing.T) {
	const partitions = 7
	r, c := start(t, client.Partitions(partitions))
	p := r.Producer(c)
	kafka := kgo.StickyKeyPartitioner(nil).ForTopic(topic)
	var keyless [partitions]int
	for i := range 10 * partitions {
		key := []byte(strings.Repeat("\xe9", i%9) + strconv.Itoa(i))
		receipt, err := p.Submit(r.Ctx, client.Record{Key: key})
		r.Must(err)
		if want := kafka.Partition(&kgo.Record{Key: key}, partitions); receipt.Partition != want {
			t.Errorf("key %q went to partition %d, and in Kafka to %d", key, receipt.Partition, want)
		}
		receipt, err = p.Submit(r.Ctx, client.Record{})
		r.Must(err)
		keyless[receipt.Partition]++
	}
	if keyless != [partitions]int{10, 10, 10, 10, 10, 10, 10} {
		t.Errorf("records without a key were spread as %v", keyless)
	}
	r.Must(p.Close(r.Ctx))

	pinned := r.Producer(c, client.ToPartition(5))
	r.Must(errors.Join(pinned.Send(r.Ctx, client.Record{Key: []byte("k"), Value: []byte("pinned")}), pinned.Close(r.Ctx)))
	r.Want("pinned")(r.Read(c, client.OnlyPartitions(5), client.FromEnd(1)))
	_, err := c.Producer(r.Ctx, topic, client.ToPartition(partitions))
	wantError(t, err, client.ErrInvalid, "0 to 6")
}

func TestReceiptsOfConcurrentSendersNameTheirOffsets(t *testing.T) {
	r, c := start(t)
	p := r.Producer(c, client.BufferSize(16<<10))
	const senders, each = 8, 2000
	want := make([]string, senders*each)
	var sending errgroup.Group
	for sender := range senders {
		sending.Go(func() error {
			var receipts []client.Receipt
			for i := range each {
				receipt, err := p.Submit(r.Ctx, value(fmt.Sprint(sender, i)))
				if err != nil {
					return err
				}
				receipts = append(receipts, receipt)
			}
			previous := int64(-1)
			for i, receipt := range receipts {
				offset, err := receipt.Wait(r.Ctx)
				if err != nil || offset <= previous {
					return fmt.Errorf("offset %d after %d: %w", offset, previous, err)
				}
				want[offset], previous = fmt.Sprint(sender, i), offset
			}
			return nil
		})
	}
	r.Must(sending.Wait())
	r.Want(want...)(r.Read(c))
}

// P5
func TestOnlyTheRecordSizeLimitRefusesARecord(t *testing.T) {
	const limit = 32 << 20
	r, c := start(t)
	p := r.Producer(c, client.BufferSize(1024))
	largest := strings.Repeat("x", limit)
	wantError(t, p.Send(r.Ctx, value(largest+"x")), client.ErrTooLarge, "33554433", "33554432", "max-record-size")
	r.Must(errors.Join(p.Send(r.Ctx, value(largest)), p.Close(r.Ctx)))
	r.Want(largest)(r.Read(c))
}

func TestSendBlocksWhileTheBufferIsFull(t *testing.T) {
	r, c := start(t)
	p := r.Producer(c, client.BufferSize(64<<10))
	_, release := r.HoldSyncs()
	var accepted []string
	for ctx := soon(t); ; {
		text := fmt.Sprintf("%01000d", len(accepted))
		if err := p.Send(ctx, value(text)); err != nil {
			wantError(t, err, context.DeadlineExceeded)
			break
		}
		if accepted = append(accepted, text); len(accepted) > 65 {
			t.Fatal("the buffer took more than its size")
		}
	}
	release()
	r.Must(p.Close(r.Ctx))
	r.Want(accepted...)(r.Read(c))
}

func TestALargeRecordIsNotStarvedBySmallOnes(t *testing.T) {
	r, c := start(t, client.Partitions(4))
	p := r.Producer(c, client.BufferSize(64<<10))
	busy, stop := context.WithCancel(r.Ctx)
	var sending sync.WaitGroup
	for range 8 {
		sending.Go(func() {
			for p.Send(busy, value("small")) == nil {
				runtime.Gosched()
			}
		})
	}
	r.Until("the small ones flow", func() bool { got, _ := r.Read(c); return len(got) > 0 })
	receipt, err := p.Submit(r.Ctx, value(strings.Repeat("x", 1<<20)))
	stop()
	sending.Wait()
	r.Must(errors.Join(err, p.Close(r.Ctx)))
	for range 20 {
		_, err = receipt.Wait(busy) // an outcome that is known beats an ended context
		r.Must(err)
	}
}

// P1, S10
func TestLostAcknowledgementsWriteNoDuplicates(t *testing.T) {
	for name, interrupt := range map[string]func(*nodetest.Rig){
		"cut":       func(r *nodetest.Rig) { r.Network.Cut() },
		"restart":   func(r *nodetest.Rig) { r.Stop(); r.Resume() },
		"power cut": func(r *nodetest.Rig) { r.PowerCut(); r.Resume() },
	} {
		t.Run(name, func(t *testing.T) {
			r, _ := start(t)
			p := r.Producer(r.Client(client.Pool(new(nodetest.PoisonPool))))
			r.Must(errors.Join(p.Send(r.Ctx, value("first")), p.Flush(r.Ctx)))
			r.Network.LoseReplies()

			// Each record outgrows the batch before it, so this is more than a window of batches.
			want := []string{"first"}
			var last client.Receipt
			for i := range 40 {
				want = append(want, fmt.Sprintf("%0*d", 2048, i))
				var err error
				last, err = p.Submit(r.Ctx, value(want[i+1]))
				r.Must(err)
			}
			witness := r.Client()
			r.Until("unacknowledged batches are stored", func() bool { got, _ := r.Read(witness); return len(got) > 10 })
			interrupt(r)

			if offset, err := last.Wait(r.Ctx); offset != 40 || err != nil {
				t.Fatalf("the last record got offset %d, %v", offset, err)
			}
			r.Want(want...)(r.Read(witness))
		})
	}
}

// P4
func TestASendEndsAsRefusedOrUnknown(t *testing.T) {
	r, _ := start(t)
	c := r.Client(client.Pool(new(nodetest.PoisonPool)))
	p := r.Producer(c)
	r.Must(errors.Join(p.Send(r.Ctx, value("stored")), p.Flush(r.Ctx)))
	r.Network.LoseReplies()

	inFlight, err := p.Submit(r.Ctx, value("in flight"))
	r.Must(err)
	witness := r.Client()
	r.Until("it is stored", func() bool { got, _ := r.Read(witness); return len(got) == 2 })
	queued, err := p.Submit(r.Ctx, value("queued"))
	r.Must(err)

	wantError(t, p.Flush(soon(t)), client.ErrOutcomeUnknown, "2 records")
	var report *client.DeliveryError
	if err := p.Close(soon(t)); !errors.As(err, &report) || report.Unknown != 1 || report.NotStored != 1 {
		t.Fatalf("Close returned %v", err)
	}
	_, err = inFlight.Wait(r.Ctx)
	wantError(t, err, client.ErrOutcomeUnknown)
	if _, err = queued.Wait(r.Ctx); err == nil || errors.Is(err, client.ErrOutcomeUnknown) {
		t.Fatalf("a record that never left ended with %v", err)
	}
	r.Want("stored", "in flight")(r.Read(witness))
}

// P4
func TestAnExpiredBatchIsLeftAloneWhileTheTransportHasIt(t *testing.T) {
	r, witness := start(t)
	r.Must(witness.Admin().CreateTopic(r.Ctx, "other"))
	c := r.Client(client.Pool(new(nodetest.PoisonPool)), client.Timeout(time.Second))
	p := r.Producer(c)
	other, err := c.Producer(r.Ctx, "other")
	r.Must(err)
	r.Must(errors.Join(p.Send(r.Ctx, value("first")), p.Flush(r.Ctx)))

	release := r.Network.StallRequests()
	defer release()
	large := strings.Repeat(topic, 2<<20) // more than the transport copies before it blocks
	r.Must(p.Send(r.Ctx, value(large)))
	wantError(t, p.Flush(r.Ctx), client.ErrOutcomeUnknown)
	r.Must(other.Send(r.Ctx, value(strings.Repeat("o", len(large))))) // would take a buffer freed too soon
	release()

	r.Want("first", large)(r.Take(r.Consumer(witness, client.FromBeginning()), 2))
}

func TestADeadlineEndsAWriteToAStoppedCluster(t *testing.T) {
	r, _ := start(t)
	p := r.Producer(r.Client(client.Timeout(time.Hour))) // so only the deadline can end the wait
	r.Must(errors.Join(p.Send(r.Ctx, value("stored")), p.Flush(r.Ctx)))
	r.Stop()

	r.Must(p.Send(r.Ctx, value("late")))
	wantError(t, p.Flush(soon(t)), context.DeadlineExceeded, "1 may be stored")
	report, ok := errors.AsType[*client.DeliveryError](p.Close(soon(t)))
	if !ok || report.NotStored+report.Unknown != 1 || errors.Is(report, client.ErrOutcomeUnknown) != (report.Unknown == 1) {
		t.Fatalf("Close returned %v", report)
	}
	r.Resume()
	r.Want("stored")(r.Read(r.Client()))
}

// P4
func TestARefusalAfterAnUnknownAttemptIsStillUnknown(t *testing.T) {
	r, c := start(t)
	p := r.Producer(c)
	r.Must(errors.Join(p.Send(r.Ctx, value("stored")), p.Flush(r.Ctx)))
	r.Network.LoseReplies()
	r.Must(p.Send(r.Ctx, value("in flight")))
	witness := r.Client()
	r.Until("it is stored", func() bool { got, _ := r.Read(witness); return len(got) == 2 })
	r.Must(witness.Admin().DeleteTopic(r.Ctx, topic))
	r.Network.Cut()

	err := p.Flush(r.Ctx)
	wantError(t, err, client.ErrTopicNotFound)
	wantError(t, err, client.ErrOutcomeUnknown)
}

func TestAProducerGivesUpOnAStoppedCluster(t *testing.T) {
	r, _ := start(t)
	p := r.Producer(r.Client(client.Timeout(time.Second)))
	r.Must(errors.Join(p.Send(r.Ctx, value("stored")), p.Flush(r.Ctx)))
	r.Stop()

	r.Must(p.Send(r.Ctx, value("late")))
	wantError(t, p.Flush(r.Ctx), client.ErrUnavailable, "1 record")
	wantError(t, p.Send(r.Ctx, value("later")), client.ErrUnavailable)
	wantError(t, p.Close(r.Ctx), client.ErrUnavailable)
}
