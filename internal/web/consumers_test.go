package web_test

import (
	"slices"
	"testing"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/web"
)

const (
	asBilling = records + "?consumer=billing"
	billing   = "/topics/t/consumers/billing"
	group     = "/topics/t/groups/g/records"
)

func TestANamedConsumerMovesOnlyWhenItIsTold(t *testing.T) {
	t.Parallel()
	s := start(t, patient)
	s.rig.Produce(s.client, "a", "b", "c", "d")
	items := s.get(asBilling).wantValues("a", "b", "c", "d")
	if stored, err := s.client.Admin().Consumers(s.Ctx); err != nil || len(stored) > 0 {
		t.Fatalf("a GET stored %v, %v", stored, err)
	}
	s.post(billing+"?position="+items[0].Position, "").want(204)
	s.get(asBilling + "&count=1").wantValues("b")
	s.get(asBilling + "&count=1").wantValues("b")
	s.get(asBilling+"&count=1", asEvents, "Last-Event-ID: "+items[1].Position).wantValues("c")

	s.rig.Want("b", "c")(s.rig.Read(s.client, client.Named("billing"), client.StopAfter(2)))
	s.get(asBilling).wantValues("d")
	s.post(billing+"?from=1", "").want(204)
	s.get(asBilling).wantValues("b", "c", "d")

	// A GET stores no start, so each would begin at a later end and miss what came between.
	s.get(records+"?consumer=new&from=end").want(400, "POST")
	s.get(records+"?consumer=new&count=1", asEvents).wantValues("a")
	s.get(records + "?consumer=new&count=1&follow=true").wantValues("a")
	s.post("/topics/t/consumers/new?from=end", "").want(204)
	s.get(records + "?consumer=new").wantValues()
	s.rig.Produce(s.client, "e")
	s.get(records + "?consumer=new").wantValues("e")

	s.post(billing, "").want(400, "position")
	s.post(billing, "position="+items[0].Position).want(400, "no body")
}

func TestAStoredPositionNeverSplitsARecordsOutputs(t *testing.T) {
	t.Parallel()
	s := start(t, patient)
	s.rig.Produce(s.client, "[1,2]", "[3]")
	const next = asBilling + "&smartmodule=array-map-json&count=1"
	items := s.get(next).wantValues("1", "2")
	s.post(billing+"?position="+items[0].Position, "").want(204)
	s.get(next).wantValues("1", "2")
	s.post(billing+"?position="+items[1].Position, "").want(204)
	s.get(next).wantValues("3")
	s.post(group+"?smartmodule=array-map-json&count=1", "").wantValues("1", "2")
}

func (r reply) acked() string { return group + "?ack=" + r.header.Get("Leat-Ack") }

func TestAGroupStoresOnlyWhatIsAcknowledged(t *testing.T) {
	t.Parallel()
	s := start(t, patient)
	s.rig.Produce(s.client, "a", "b", "c")
	first := s.post(group+"?count=1", "")
	first.wantValues("a")
	s.get(records+"?consumer=g").wantValues("a", "b", "c")
	s.post(first.acked()+"&count=1", "").wantValues("b")
	second := s.post(first.acked()+"&count=1", "") // as if the reply had been lost
	second.wantValues("b")
	s.get(records+"?consumer=g").wantValues("b", "c")

	s.post(second.acked()+"&from=end", "").want(400, "first request")
	s.post(second.acked()+"0", "").want(409, "out of date")
	third := s.post(second.acked(), "")
	third.wantValues("c")
	s.post(first.acked(), "").want(409, "out of date")
	s.post(third.acked()+"&leave=true", "").want(204)
	s.post(third.acked(), "").want(409, "join again")
	s.post(group+"?wait=10ms", "").wantValues()
}

func TestWhatAnAbsentMemberWasGivenGoesToAnother(t *testing.T) {
	t.Parallel()
	s := start(t, web.Timing{KeepAlive: time.Minute, Stall: time.Minute, Absence: 50 * time.Millisecond})
	s.rig.Produce(s.client, "a", "b")
	s.post(group+"?wait=30s", "").wantValues("a", "b")
	s.post(group+"?wait=30s", "").wantValues("a", "b")
}

func TestMembersShareATopicWithNothingMissedOrDoubled(t *testing.T) {
	t.Parallel()
	s := start(t, patient, client.Partitions(4))
	var want, got []string
	next, counts := []string{group + "?", group + "?"}, []int{0, 0}
	for turn := 0; slices.Min(counts) == 0 || len(got) < len(want); turn++ {
		if slices.Min(counts) == 0 {
			more := nodetest.Numbers(len(want), len(want)+15)
			s.post(records, lines(more), asLines).want(200)
			want = append(want, more...)
		}
		r := s.post(next[turn%2]+"&count=7&wait=20ms", "")
		values := valuesOf(r.items())
		next[turn%2], got = r.acked(), append(got, values...)
		counts[turn%2] += len(values)
	}
	wantSame(t, sorted(got), sorted(want))
}

func TestAGroupWritesDeadLettersAndReportsFailures(t *testing.T) {
	t.Parallel()
	s := start(t, patient)
	s.Must(s.client.Admin().CreateTopic(s.Ctx, "dead"))
	s.rig.Produce(s.client, "[1]", "bad", "[2]")
	const chain = "?smartmodule=array-map-json&wait=30s&count=1"
	first := s.post(group+chain, "")
	first.wantValues("1")
	s.post(first.acked(), "").want(422, "offset 1")
	second := s.post(group+chain+"&on-error=dead-letter:dead", "")
	second.wantValues("2")
	s.post(second.acked()+"&leave=true", "").want(204)
	s.get("/topics/dead/records").wantValues("bad")
}
