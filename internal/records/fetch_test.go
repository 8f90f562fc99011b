package records_test

import (
	"strings"
	"testing"

	"google.golang.org/grpc"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// fetchAll takes the nodes in turn, and passes on or commits each cursor.
func (s *site) fetchAll(request *leatv1.ReadRequest) (values []string, err error) {
	for turn := 0; ; turn++ {
		reply, err := s.stubs[turn%len(s.stubs)].Fetch(s.Ctx, request)
		if err != nil {
			return values, err
		}
		if values = append(values, valuesOf(reply.GetRecords())...); request.GetConsumer() != "" {
			s.Must(s.commit(reply))
		} else {
			request.Cursor = reply.GetCursor()
		}
		if reply.GetAtEnd() {
			return values, nil
		}
	}
}

func (s *site) mustFetchAll(request *leatv1.ReadRequest) []string {
	s.t.Helper()
	values, err := s.fetchAll(request)
	s.Must(err)
	return values
}

func TestFetchGoesOnThroughAnyNode(t *testing.T) {
	s := newSite(t, 3, client.Partitions(3))
	s.send(numbered(1, 40)...)
	requests := []*leatv1.ReadRequest{{Topic: topic, MaxRecords: 7}, {Topic: topic, MaxBytes: 200, Consumer: "c"}}
	for _, request := range requests {
		same(t, sorted(s.mustFetchAll(request)), sorted(nodetest.Numbers(1, 40))...)
	}
	s.Must(s.admin.AddPartitions(s.Ctx, topic, 1))
	s.send(&leatv1.ProducerRecord{Value: []byte("new"), Partition: new(int32(3))})
	for _, request := range requests {
		same(t, s.mustFetchAll(request), "new")
	}
}

func TestFetchStartsWhereItIsToldAndWaits(t *testing.T) {
	s := newSite(t, 1)
	records := numbered(0, 3)
	for i, r := range records {
		r.TimeMs = new(int64(10 * i))
	}
	s.send(records...)
	same(t, s.mustFetchAll(&leatv1.ReadRequest{Topic: topic, Start: &leatv1.ReadRequest_StartOffset{StartOffset: 1}}), "1", "2", "3")
	same(t, s.mustFetchAll(&leatv1.ReadRequest{Topic: topic, Start: &leatv1.ReadRequest_StartTimeMs{StartTimeMs: 15}}), "2", "3")

	request := &leatv1.ReadRequest{Topic: topic, Start: &leatv1.ReadRequest_Tail{}, WaitMs: 1}
	same(t, s.mustFetchAll(request))
	request.WaitMs = 60_000
	arrived := make(chan *leatv1.ReadResponse)
	go func() {
		reply, _ := s.Fetch(s.Ctx, request)
		arrived <- reply
	}()
	s.send(numbered(4, 4)...)
	same(t, valuesOf((<-arrived).GetRecords()), "4")
}

func TestABadReadRequestIsRefused(t *testing.T) {
	s := newSite(t, 1)
	s.Must(s.admin.CreateTopic(s.Ctx, "other"))
	plain, named := s.fetch(&leatv1.ReadRequest{Topic: topic}), s.fetch(&leatv1.ReadRequest{Topic: topic, Consumer: "c"})
	for phrase, request := range map[string]*leatv1.ReadRequest{
		"no topic":          {},
		"use Subscribe":     {Topic: topic, Group: "g"},
		"negative":          {Topic: topic, MaxBytes: -1},
		"no partition 1":    {Topic: topic, Partitions: []int32{1}},
		"not a position":    {Topic: topic, Cursor: plain.GetCursor()[1:]},
		"in another":        {Topic: "other", Cursor: plain.GetCursor()},
		"another chain":     {Topic: topic, Cursor: plain.GetCursor(), Transforms: explode},
		"to Commit instead": {Topic: topic, Cursor: named.GetCursor()},
	} {
		_, err := s.Fetch(s.Ctx, request)
		s.wantError(err, wire.Invalid, phrase)
	}
	s.wantError(s.commit(plain), wire.Invalid, "with a consumer or a group")
	s.wantError(s.commit(nil), wire.Invalid)
}

func TestANamedFetchMovesOnlyByItsCommits(t *testing.T) {
	s := newSite(t, 1)
	s.send(numbered(0, 9)...)
	request := &leatv1.ReadRequest{Topic: topic, Consumer: "c", MaxRecords: 2}
	first := s.fetch(request)
	same(t, valuesOf(s.fetch(request).GetRecords()), "0", "1")
	s.Must(s.commit(first))
	second := s.fetch(request)
	s.Must(s.commit(second))
	s.Must(s.commit(first)) // late, or repeated
	third := s.fetch(request)
	same(t, valuesOf(third.GetRecords()), "4", "5")

	s.Must(s.admin.ResetConsumer(s.Ctx, "c", topic, client.FromBeginning()))
	s.wantError(s.commit(third), wire.ConsumerFenced)
	first = s.fetch(request)
	stream, _ := s.subscribe(s, &leatv1.ReadRequest{Topic: topic, Consumer: "c", StopAtEnd: true})
	s.wantError(s.commit(first), wire.ConsumerFenced)
	values, err := s.finish(stream)
	s.Must(err)
	same(t, values, nodetest.Numbers(0, 9)...)
}

func TestAChainOnFetchFollowsItsErrorPolicy(t *testing.T) {
	s := newSite(t, 1)
	s.Must(s.admin.CreateTopic(s.Ctx, "dead"))
	s.send(withValues("[1,2,3]", "[4]", "bad", "[5,6]", "[]")...)
	for _, name := range []string{"", "c"} {
		request := &leatv1.ReadRequest{Topic: topic, Consumer: name, Transforms: explode, MaxRecords: 2}
		values, err := s.fetchAll(request)
		same(t, values, "1", "2", "3", "4")
		s.wantError(err, wire.TransformFailed, "offset 2 of partition 0")
		request.OnError = "dead-letter:dead"
		equal(t, s.fetch(request).GetSkipped(), 1)
		request.OnError = "skip"
		same(t, s.mustFetchAll(request), "5", "6")
	}
	equal(t, len(s.stored("dead")), 2)
}

func TestALargeRecordIsNamedAndNeverSkipped(t *testing.T) {
	s := newSite(t, 1)
	fits, large := strings.Repeat("a", 4<<20-200), strings.Repeat("b", 4<<20)
	s.send(withValues("1", fits, "2", large, "3")...)
	wantStop := func(values []string, err error) {
		t.Helper()
		same(t, values, "1", fits, "2")
		s.wantError(err, wire.TooLarge, "offset 3 of partition 0", "raise max_bytes")
	}
	stream, _ := s.subscribe(s, &leatv1.ReadRequest{Topic: topic, Consumer: "c"})
	wantStop(s.finish(stream))
	request := &leatv1.ReadRequest{Topic: topic}
	wantStop(s.fetchAll(request))

	for _, request := range []*leatv1.ReadRequest{request, {Topic: topic, Consumer: "c"}} {
		request.MaxBytes = 5 << 20
		reply, err := s.Fetch(s.Ctx, request, grpc.MaxCallRecvMsgSize(5<<20))
		s.Must(err)
		same(t, valuesOf(reply.GetRecords()), large)
	}
}

func TestOneSourcesOutputsMayFillSeveralReplies(t *testing.T) {
	s := newSite(t, 1)
	source := withValues("[0]", "[1,2,3,4,5]")
	source[1].Headers = []*leatv1.RecordHeader{{Key: "copied to each output", Value: make([]byte, 1<<20)}}
	s.send(source...)
	same(t, s.mustFetchAll(&leatv1.ReadRequest{Topic: topic, Transforms: explode}), nodetest.Numbers(0, 5)...)

	request := &leatv1.ReadRequest{Topic: topic, Transforms: explode, Consumer: "c", StopAtEnd: true}
	values, err := s.fetchAll(request)
	same(t, values, "0")
	s.wantError(err, wire.TooLarge, "offset 1 of partition 0")
	stream, _ := s.subscribe(s, request)
	values, err = s.finish(stream)
	s.Must(err)
	same(t, values, nodetest.Numbers(1, 5)...)
}
