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
