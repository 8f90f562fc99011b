package spu_test

import (
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/storage/simdisk"
)

func (f fixture) produceTo(partition int, value string) {
	p := f.Producer(f.client, client.ToPartition(partition))
	f.Must(errors.Join(p.Send(f.Ctx, client.Record{Value: []byte(value)}), p.Close(f.Ctx)))
}

// P5, G4
func TestEachSubscriptionHasItsOwnCredit(t *testing.T) {
	f := start(t, client.Partitions(2))
	f.produceTo(0, "first")
	f.produceTo(0, "second")
	stream := f.consume(&leatv1.ConsumeRequest{Subscribe: []*leatv1.Subscription{{Id: 10, Partition: 0, CreditBytes: 1}}})
	expect := func(subscription uint32, next int64) *leatv1.ConsumeResponse {
		t.Helper()
		response := f.receive(stream)
		if response.GetSubscription() != subscription || response.GetNext().GetOffset() != next || batch.Batch(response.GetBatches()).Verify() != nil {
			t.Fatalf("got %v, want one batch for subscription %d up to offset %d", response, subscription, next)
		}
		return response
	}
	spent := expect(10, 1).GetCostBytes() // one byte of credit buys a whole batch

	f.Must(stream.Send(&leatv1.ConsumeRequest{Subscribe: []*leatv1.Subscription{{Id: 11, Route: f.route, Partition: 1, CreditBytes: 1 << 20}}}))
	for next := range int64(3) {
		f.produceTo(1, "other")
		expect(11, next+1)
	}

	f.Must(stream.Send(&leatv1.ConsumeRequest{Unsubscribe: []uint32{11}, Credits: []*leatv1.Credit{{Subscription: 10, Bytes: spent}}}))
	expect(10, 2)
	f.produceTo(1, "unwanted")
	f.Must(errors.Join(stream.Send(&leatv1.ConsumeRequest{Unsubscribe: []uint32{10}}), stream.CloseSend()))
	if response, err := stream.Recv(); !errors.Is(err, io.EOF) {
		t.Fatalf("got %v, %v after unsubscribing", response, err)
	}
}

// G4
func TestAStreamThatIsNeverReadHoldsUpNobody(t *testing.T) {
	t.Parallel()
	var read atomic.Int64
	f := withTopic(nodetest.Start(t))
	f.Disk.SetFault(func(op simdisk.Op) error {
		if op.Kind == simdisk.Read {
			read.Add(1)
		}
		return nil
	})
	f.consume(&leatv1.ConsumeRequest{Subscribe: []*leatv1.Subscription{{CreditBytes: 1 << 40}}})
	values := make([]string, 24)
	for i := range values {
		values[i] = strings.Repeat("x", 1<<20)
	}
	f.Produce(f.client, values...)
	if reads := read.Load(); reads > 10 { // whatever its credit, it gets a window's worth
		t.Errorf("%d batches were read for it", reads)
	}
	f.Want(values...)(f.Read(f.client))
	f.Must(f.client.Admin().DeleteTopic(f.Ctx, nodetest.Topic))
	f.Stop()
}

// R3, R11
func TestPositionsCarryTheLeaderEpoch(t *testing.T) {
	f := start(t)
	read := func(from *leatv1.Position) *leatv1.ConsumeResponse {
		return f.receive(f.consume(&leatv1.ConsumeRequest{Subscribe: []*leatv1.Subscription{{Start: from, CreditBytes: 1}}}))
	}
	f.Produce(f.client, "a")
	f.Stop()
	f.Resume()
	f.Produce(f.client, "b")

	first := read(nil).GetNext()
	second := read(first).GetNext()
	if second.GetOffset() != 2 || second.GetLeaderEpoch() <= first.GetLeaderEpoch() {
		t.Fatalf("positions %v and %v span a restart", first, second)
	}
	first.LeaderEpoch = second.LeaderEpoch
	wantError(t, wire.FromProto(read(first).GetError()), wire.Diverged, "offset 0")

	// A forced election may leave the log shorter than what was read of it.
	second.Offset = 3
	wantError(t, wire.FromProto(read(second).GetError()), wire.Diverged, "offset 2 is no longer in the log")
	second.LeaderEpoch = nil
	wantError(t, wire.FromProto(read(second).GetError()), wire.OffsetOutOfRange, "0 to 2")
}

// S2
func TestAFlippedBitIsReportedAndNeverServed(t *testing.T) {
	f := start(t)
	for _, value := range []string{"before", "victim", "after"} {
		f.Produce(f.client, value)
	}
	f.Stop()
	segment := f.findSegment(f.Config.DataDir)
	f.Must(f.Disk.Edit(segment, func(data []byte) []byte {
		data[bytes.Index(data, []byte("victim"))] ^= 1
		return data
	}))
	f.Resume()

	got, err := f.Read(f.client)
	wantError(t, err, client.ErrCorrupt, filepath.Base(segment))
	f.Want("before")(got, nil)
	f.Want("after")(f.Read(f.client, client.FromOffset(2)))
}

func (f fixture) findSegment(path string) string {
	if strings.HasSuffix(path, ".log") {
		return path
	}
	entries, _ := f.Disk.List(path) // a file has none
	for _, entry := range entries {
		if found := f.findSegment(filepath.Join(path, entry.Name)); found != "" {
			return found
		}
	}
	return ""
}
