package records_test

import (
	"slices"
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

func TestABoundTopicRefusesAWholeRequestButNoRetry(t *testing.T) {
	s := newSite(t, 1, client.Partitions(2))
	id, err := s.Client().NewProducerID(s.Ctx, topic)
	s.Must(err)
	early := under(id, 1, withValues("a", "b")...)
	first := s.sendRequest(early)
	name := s.BindNames(s.admin)

	mixed := withValues(name.Of("ann"), "bob") // one for each partition
	_, err = s.Send(s.Ctx, &leatv1.SendRequest{Topic: topic, Records: mixed})
	nodetest.WantError(t, wire.FromStatus(s.Ctx, err), wire.Nonconforming, "records[1]", "stored nothing")

	other, err := s.Client().NewProducerID(s.Ctx, topic) // whose producer is new, and so knows of the binding
	s.Must(err)
	for sequence := 1; sequence <= 2; sequence++ { // the bad record's partition comes first, and last
		_, err = s.Send(s.Ctx, under(other, sequence, mixed...))
		nodetest.WantError(t, wire.FromStatus(s.Ctx, err), wire.Nonconforming, "stored nothing")
	}

	_, err = s.Send(s.Ctx, under(id, 2, withValues("c")...)) // likewise, from now on
	nodetest.WantError(t, wire.FromStatus(s.Ctx, err), wire.Nonconforming)
	if again := s.sendRequest(early); !slices.Equal(again.GetOffsets(), first.GetOffsets()) {
		t.Errorf("the retry got %v, and the original %v", again, first)
	}
	if stored := s.stored(topic); len(stored) != 2 {
		t.Errorf("%d records are stored, not 2", len(stored))
	}
}

func TestAvroStepsAndABindingOutlastTheLeader(t *testing.T) {
	s := newSite(t, 3, client.ReplicaAssignment([][]int{{1, 2, 3}}))
	name := s.BindNames(s.admin)
	s.Must(s.AwaitHealthy(s.Ctx))
	send := func(values ...string) error {
		_, err := s.Send(s.Ctx, &leatv1.SendRequest{Topic: topic, Records: withValues(values...),
			Transforms: []*leatv1.Transform{{Uses: "avro-encode", Params: map[string]string{"writer-schema": "names"}}}})
		return err
	}
	s.Must(send(`{"name":"ann"}`))
	s.wantError(send(`{"name":7}`), wire.TransformFailed, "field name")

	s.Kill(1) // the next leader has never needed the schema
	s.Must(send(`{"name":"bob"}`))
	unchecked, err := s.Client().Producer(s.Ctx, topic)
	s.Must(err)
	s.Must(unchecked.Send(s.Ctx, client.Record{Value: []byte(name.Of("eve") + "x")}))
	nodetest.WantError(t, unchecked.Close(s.Ctx), client.ErrNonconforming, "left over")

	s.Start(1)
	same(t, s.mustFetchAll(&leatv1.ReadRequest{Topic: topic}), name.Of("ann"), name.Of("bob"))
	same(t, s.mustFetchAll(&leatv1.ReadRequest{Topic: topic, Transforms: []*leatv1.Transform{{Uses: "avro-decode"}}}), `{"name":"ann"}`, `{"name":"bob"}`)
}
