package records_test

import (
	"context"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/storage/simdisk"
)

func under(id string, sequence int, records ...*leatv1.ProducerRecord) *leatv1.SendRequest {
	return &leatv1.SendRequest{Topic: topic, ProducerId: id, Sequence: int32(sequence), Records: records}
}

// pipeline sends all the requests before it reads any reply.
func (s *site) pipeline(ctx context.Context, stub leatv1.RecordsClient, requests []*leatv1.SendRequest) leatv1.Records_SendStreamClient {
	s.t.Helper()
	stream, err := stub.SendStream(ctx)
	s.Must(err)
	for _, request := range requests {
		s.Must(stream.Send(request))
	}
	return stream
}

func (s *site) replies(stream leatv1.Records_SendStreamClient, count int) (replies []*leatv1.SendResponse) {
	s.t.Helper()
	for range count {
		reply, err := stream.Recv()
		s.Must(err)
		replies = append(replies, reply)
	}
	return replies
}

// wantStoredOnce checks that the topic has the requests' numbered records, in order and where the replies say.
func (s *site) wantStoredOnce(requests []*leatv1.SendRequest, replies []*leatv1.SendResponse) {
	s.t.Helper()
	at, latest, count := map[[2]int64]string{}, map[int]int{}, 0
	for _, r := range s.stored(topic) {
		n, err := strconv.Atoi(string(r.Value))
		s.Must(err)
		equal(s.t, n > latest[r.Partition], true)
		at[[2]int64{int64(r.Partition), r.Offset}], latest[r.Partition] = string(r.Value), n
	}
	for i, request := range requests {
		for j, record := range request.GetRecords() {
			equal(s.t, at[[2]int64{int64(replies[i].GetPartitions()[j]), replies[i].GetOffsets()[j]}], string(record.GetValue()))
			count++
		}
	}
	equal(s.t, len(at), count)
}

func window(id string) (requests []*leatv1.SendRequest) {
	for i := range 32 {
		requests = append(requests, under(id, 1+2*i, numbered(3*i+1, 3*i+3)...))
	}
	return requests
}

func TestP1AWindowOfRetriesIsStoredOnceAcrossNodesAndFailover(t *testing.T) {
	s := newSite(t, 3, client.ReplicaAssignment([][]int{{1, 2, 3}, {2, 1, 3}, {1, 2, 3}, {2, 1, 3}, {1, 2, 3}}))
	requests := window(s.newID())
	first := s.replies(s.pipeline(s.Ctx, s.stubs[2], requests[:8]), 8) // through a node that leads nothing

	// The caller gives up while its requests are written but not acknowledged.
	held, _ := s.HoldSyncs(1)
	ctx, giveUp := context.WithCancel(s.Ctx)
	s.pipeline(ctx, s.stubs[2], requests[8:])
	<-held
	giveUp()
	second := s.pipeline(s.Ctx, s.stubs[1], requests)
	s.Kill(1)
	replies := s.replies(second, len(requests))
	equal(t, slices.EqualFunc(first, replies[:8], func(a, b *leatv1.SendResponse) bool { return proto.Equal(a, b) }), true)
	s.wantStoredOnce(requests, replies)

	s.Must(s.admin.AddPartitions(s.Ctx, topic, 2))
	s.PowerCut(2, 3)
	s.Start(1, 2, 3)
	for i, request := range slices.Backward(requests) {
		reply, err := s.stubs[0].Send(s.Ctx, request)
		s.Must(err)
		equal(t, reply.GetRenewProducer(), true)
		same(t, reply.GetPartitions(), replies[i].GetPartitions()...)
		same(t, reply.GetOffsets(), replies[i].GetOffsets()...)
	}
	s.wantStoredOnce(requests, replies)
}

func TestP2ARequestThatIsRefusedIsNotOvertaken(t *testing.T) {
	s := newSite(t, 1)
	requests := window(s.newID())
	s.sendRequest(requests[0])
	// One write is refused, once the requests after it are on their way.
	var refused atomic.Bool
	sent := make(chan struct{})
	s.Disk(1).SetFault(func(op simdisk.Op) error {
		if op.Kind == simdisk.Write && refused.CompareAndSwap(false, true) {
			<-sent
			return syscall.ENOSPC
		}
		return nil
	})
	stream := s.pipeline(s.Ctx, s, requests[1:])
	s.fetch(&leatv1.ReadRequest{Topic: topic, MaxRecords: 1})
	close(sent)
	_, err := stream.Recv()
	s.wantError(err, wire.DiskFull, "stored nothing")
	s.wantStoredOnce(requests, s.replies(s.pipeline(s.Ctx, s, requests), len(requests)))
}

func TestAMisusedSequenceIsRefused(t *testing.T) {
	s := newSite(t, 1)
	id := s.newID()
	original := &leatv1.ProducerRecord{Key: []byte("k"), Value: []byte{}, Headers: []*leatv1.RecordHeader{{Key: "h"}}}
	s.sendRequest(under(id, 2, original))
	for _, change := range []func(*leatv1.ProducerRecord){
		func(r *leatv1.ProducerRecord) { r.Key = []byte("j") },
		func(r *leatv1.ProducerRecord) { r.Value = nil },
		func(r *leatv1.ProducerRecord) { r.TimeMs = new(int64(0)) },
		func(r *leatv1.ProducerRecord) { r.Headers[0].Key = "g" },
		func(r *leatv1.ProducerRecord) { r.Headers[0].Value = []byte{} },
	} {
		other := proto.CloneOf(original)
		change(other)
		_, err := s.Send(s.Ctx, under(id, 2, other))
		s.wantError(err, wire.SequenceGap, "used for other records", "stored nothing")
	}
	same(t, s.sendRequest(under(id, 2, original)).GetOffsets(), 0)

	s.sendRequest(under(id, 4, original))
	_, err := s.Send(s.Ctx, under(id, 3, original))
	s.wantError(err, wire.SequenceGap, "comes after 4")
	for sequence := range 31 {
		s.sendRequest(under(id, 5+sequence, original))
	}
	_, err = s.Send(s.Ctx, under(id, 2, original))
	s.wantError(err, wire.UnknownProducer, "1 (for partitions [0]) may be", "oldest that is remembered")
	equal(t, len(s.stored(topic)), 33)
}

func TestAFailureInOnePartitionSaysWhatIsStored(t *testing.T) {
	s := newSite(t, 1, client.Partitions(2))
	to := func(partition int32) *leatv1.ProducerRecord { return &leatv1.ProducerRecord{Partition: &partition} }
	id := s.newID()
	s.sendRequest(under(id, 1, to(1)))
	request := under(id, 1, to(0), to(1), to(0))
	_, err := s.Send(s.Ctx, request)
	s.wantError(err, wire.SequenceGap, "2 (for partitions [0]) are stored, 1 (for partitions [1]) are not, and 0 may be")

	request.AllowPartial = true
	reply := s.sendRequest(request)
	same(t, reply.GetOffsets(), 0, -1, 1)
	failure := reply.GetFailures()[0]
	same(t, failure.GetPartitions(), 1)
	equal(t, failure.GetReason(), "sequence_gap")
	equal(t, failure.GetMaybeStored(), false)
}

func TestARetryWhoseChainGivesOtherOutputsStoresNoSourceTwice(t *testing.T) {
	s := newSite(t, 1, client.Partitions(4))
	request := under(s.newID(), 1, numbered(1, 40)...)
	request.Transforms = keeping("[^1]$")
	first := s.sendRequest(request)
	equal(t, proto.Equal(s.sendRequest(request), first), true)

	request.Transforms = keeping("[^3]$")
	_, err := s.Send(s.Ctx, request)
	s.wantError(err, wire.SequenceGap, "used for other records")
	equal(t, len(s.stored(topic)), 36)
}
