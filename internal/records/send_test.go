package records_test

import (
	"bytes"
	"context"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

var explode = []*leatv1.Transform{{Uses: "array-map-json"}}

func TestRecordsComeBackAsTheyWereSent(t *testing.T) {
	s := newSite(t, 1)
	headers := []*leatv1.RecordHeader{{Key: "a", Value: []byte("1")}, {Key: "a"}, {Value: []byte{}}, {RawKey: []byte{0xff}}}
	sent := []*leatv1.ProducerRecord{
		{Key: []byte("k"), Value: []byte("v"), Headers: headers, TimeMs: new(int64(1234))},
		{Key: []byte("tombstone"), TimeMs: new(int64(0))},
		{Key: []byte{}, Value: []byte{}, TimeMs: new(int64(-5))},
		{},
	}
	before := time.Now().UnixMilli()
	same(t, s.send(sent...).GetOffsets(), 0, 1, 2, 3)
	got := s.fetch(&leatv1.ReadRequest{Topic: topic}).GetRecords()
	equal(t, got[3].GetTimeMs() >= before, true)
	sent[3].TimeMs = &got[3].TimeMs
	for i, r := range sent {
		want := &leatv1.ConsumerRecord{Key: r.Key, Value: r.Value, Headers: r.GetHeaders(), TimeMs: r.GetTimeMs(), Offset: int64(i)}
		if !proto.Equal(got[i], want) {
			t.Errorf("got %v, want %v", got[i], want)
		}
	}
	stored := s.stored(topic)
	same(t, []bool{stored[1].Value == nil, stored[2].Key == nil, stored[2].Value == nil, stored[3].Key == nil}, true, false, false, true)
	equal(t, len(s.send().GetOffsets()), 0)
}

func TestRecordsGoWhereTheGoClientPutsThem(t *testing.T) {
	s := newSite(t, 1, client.Partitions(5))
	producer, err := s.Client().Producer(s.Ctx, topic)
	s.Must(err)
	sent, keyless := numbered(1, 100), map[int32]int{}
	for i, partition := range s.send(sent...).GetPartitions() {
		if sent[i].Key == nil {
			keyless[partition]++
			continue
		}
		receipt, err := producer.Submit(s.Ctx, client.Record{Key: sent[i].GetKey()})
		s.Must(err)
		equal(t, int(partition), receipt.Partition)
	}
	for partition := range int32(5) {
		equal(t, keyless[partition], 10)
	}
	s.Must(s.admin.AddPartitions(s.Ctx, topic, 1))
	same(t, s.send(&leatv1.ProducerRecord{Key: []byte("k"), Partition: new(int32(5))}, &leatv1.ProducerRecord{Partition: new(int32(0))}).GetPartitions(), 5, 0)
}

func TestAnInvalidRequestStoresNothing(t *testing.T) {
	s := newSite(t, 1, client.Partitions(2), client.MaxRecordSize(2000), client.Compact())
	good := &leatv1.ProducerRecord{Key: []byte("k"), Value: bytes.Repeat([]byte("1"), 1999)}
	after := func(more ...*leatv1.ProducerRecord) *leatv1.SendRequest {
		return &leatv1.SendRequest{Topic: topic, Records: append([]*leatv1.ProducerRecord{good}, more...)}
	}
	with := func(change *leatv1.SendRequest) *leatv1.SendRequest {
		request := after()
		proto.Merge(request, change)
		return request
	}
	s.Must(s.admin.CreateTopic(s.Ctx, "other"))
	foreign, err := s.NewProducer(s.Ctx, &leatv1.NewProducerRequest{Topic: "other"})
	s.Must(err)
	for _, c := range []struct {
		request *leatv1.SendRequest
		kind    error
		phrase  string
	}{
		{after(&leatv1.ProducerRecord{}), wire.Invalid, "records[1]: topic \"t\" is compacted"},
		{after(&leatv1.ProducerRecord{Key: make([]byte, 2001)}), wire.TooLarge, "max-record-size"},
		{after(&leatv1.ProducerRecord{Key: []byte{}, Partition: new(int32(2))}), wire.Invalid, "no partition 2"},
		{after(&leatv1.ProducerRecord{Key: []byte{}, Partition: new(int32(-1))}), wire.Invalid, "no partition -1"},
		{after(&leatv1.ProducerRecord{Key: []byte{}, Headers: make([]*leatv1.RecordHeader, 1025)}), wire.TooLarge, "1024 headers"},
		{after(slices.Repeat([]*leatv1.ProducerRecord{good}, 600)...), wire.TooLarge, "send fewer"},
		{after(make([]*leatv1.ProducerRecord, 100_000)...), wire.TooLarge, "100000"},
		{&leatv1.SendRequest{}, wire.Invalid, "no topic"},
		{with(&leatv1.SendRequest{Topic: "missing"}), wire.TopicNotFound, "missing"},
		{with(&leatv1.SendRequest{Sequence: 1}), wire.Invalid, "go together"},
		{with(&leatv1.SendRequest{ProducerId: s.newID()}), wire.Invalid, "begin at 1"},
		{with(&leatv1.SendRequest{ProducerId: "mine", Sequence: 1}), wire.Invalid, "NewProducer"},
		{with(&leatv1.SendRequest{ProducerId: foreign.GetProducerId(), Sequence: 1}), wire.Invalid, "another topic"},
		{with(&leatv1.SendRequest{OnError: "ignore"}), wire.Invalid, "on_error"},
		{with(&leatv1.SendRequest{Transforms: []*leatv1.Transform{{Uses: "missing"}}}), wire.ModuleNotFound, "missing"},
		{with(&leatv1.SendRequest{Transforms: explode}), wire.TransformFailed, "offset 0 of the input"},
	} {
		_, err := s.Send(s.Ctx, c.request)
		s.wantError(err, c.kind, c.phrase, "stored nothing")
	}
	equal(t, len(s.stored(topic)), 0)
}

func TestAChainOnSendFollowsItsErrorPolicy(t *testing.T) {
	s := newSite(t, 1)
	s.Must(s.admin.CreateTopic(s.Ctx, "dead"))
	for _, policy := range []string{"skip", "dead-letter:dead"} {
		reply := s.sendRequest(&leatv1.SendRequest{Topic: topic, Records: withValues("[1,2]", "bad", "[]", "[3]"), Transforms: explode, OnError: policy})
		same(t, reply.GetSources(), 0, 0, 3)
		same(t, reply.GetSkipped(), 1)
	}
	same(t, valuesOf(s.fetch(&leatv1.ReadRequest{Topic: topic}).GetRecords()), "1", "2", "3", "1", "2", "3")
	same(t, valuesOf(s.fetch(&leatv1.ReadRequest{Topic: "dead"}).GetRecords()), "bad")

	many := s.sendRequest(&leatv1.SendRequest{Topic: topic, Records: numbered(0, 9999), Transforms: keeping("999$")})
	same(t, many.GetSources(), 999, 1999, 2999, 3999, 4999, 5999, 6999, 7999, 8999, 9999)
}

func keeping(pattern string) []*leatv1.Transform {
	return []*leatv1.Transform{{Uses: "regex-filter", Params: map[string]string{"regex": pattern}}}
}

func TestAStreamAnswersWhatCameBeforeABadRequest(t *testing.T) {
	s := newSite(t, 1)
	stream, err := s.SendStream(s.Ctx)
	s.Must(err)
	for i := range 50 {
		s.Must(stream.Send(&leatv1.SendRequest{Topic: topic, Records: numbered(i, i)}))
	}
	s.Must(stream.Send(&leatv1.SendRequest{Topic: "other", Records: numbered(0, 0)}))
	_ = stream.Send(&leatv1.SendRequest{Topic: topic, Records: numbered(0, 0)}) // it may have ended
	for i := range int64(50) {
		reply, err := stream.Recv()
		s.Must(err)
		same(t, reply.GetOffsets(), i)
	}
	_, err = stream.Recv()
	s.wantError(err, wire.Invalid, "a stream for each topic")
	equal(t, len(s.stored(topic)), 50)
}

func TestATopicThatIsMadeAnewTakesRecordsAtOnce(t *testing.T) {
	s := newSite(t, 3)
	for range 10 {
		same(t, s.send(withValues("a")...).GetOffsets(), 0)
		s.Must(s.admin.DeleteTopic(s.Ctx, topic))
		s.Must(s.admin.CreateTopic(s.Ctx, topic))
	}
}

func TestALeaderThatIsCutOffTakesNoRecordsForADeletedTopicsNamesake(t *testing.T) {
	s := newSite(t, 4, client.ReplicaAssignment([][]int{{4}}))
	s.send(withValues("a")...)
	for controller := 1; controller <= 3; controller++ {
		s.Split(4, controller)
	}
	s.Must(s.admin.DeleteTopic(s.Ctx, topic))
	s.Must(s.admin.CreateTopic(s.Ctx, topic, client.ReplicaAssignment([][]int{{1}})))

	brief, cancel := context.WithTimeout(s.Ctx, 300*time.Millisecond)
	defer cancel()
	if reply, err := s.stubs[3].Send(brief, &leatv1.SendRequest{Topic: topic, Records: withValues("b")}); err == nil {
		t.Fatalf("it acknowledged offsets %v of the deleted topic", reply.GetOffsets())
	}
	s.Heal()
	same(t, s.send(withValues("c")...).GetOffsets(), 0)
}
