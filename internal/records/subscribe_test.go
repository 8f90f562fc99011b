package records_test

import (
	"slices"
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// take returns the values of replies until there are so many, and the last reply.
func (s *site) take(stream leatv1.Records_SubscribeClient, count int, commit bool) (values []string, last *leatv1.ReadResponse) {
	s.t.Helper()
	for len(values) < count {
		if last = s.next(stream); commit {
			s.Must(s.commit(last))
		}
		values = append(values, valuesOf(last.GetRecords())...)
	}
	return values, last
}

func (s *site) wantLag(want int64) {
	s.t.Helper()
	positions, err := s.admin.Consumers(s.Ctx)
	s.Must(err)
	for _, p := range positions {
		want -= p.Lag
	}
	equal(s.t, want, 0)
}

func TestSubscriptionsOutliveTheirLeaders(t *testing.T) {
	s := newSite(t, 3, client.ReplicaAssignment([][]int{{2, 1, 3}, {2, 1, 3}}))
	plain, _ := s.subscribe(s, &leatv1.ReadRequest{Topic: topic})
	member, _ := s.subscribe(s, &leatv1.ReadRequest{Topic: topic, Group: "g", MaxRecords: 3})
	var last *leatv1.ReadResponse
	for round := range 2 {
		if round == 1 {
			s.Kill(2)
		}
		s.send(numbered(20*round, 20*round+19)...)
		want := sorted(nodetest.Numbers(20*round, 20*round+19))
		got, _ := s.take(member, 20, true) // which commits through another node
		same(t, sorted(got), want...)
		got, last = s.take(plain, 20, false)
		same(t, sorted(got), want...)
	}
	s.wantLag(0)
	s.send(withValues("later")...)
	resumed, _ := s.subscribe(s.stubs[0], &leatv1.ReadRequest{Topic: topic, Cursor: last.GetCursor()})
	got, _ := s.take(resumed, 1, false)
	same(t, got, "later")
}

func TestACallerThatDiesLosesNothing(t *testing.T) {
	s := newSite(t, 1)
	s.send(numbered(0, 19)...)
	request := &leatv1.ReadRequest{Topic: topic, Group: "g", MaxRecords: 2, StopAtEnd: true}
	first, die := s.subscribe(s, request)
	s.take(first, 4, true)
	_, unfinished := s.take(first, 4, false)
	die()
	second, _ := s.subscribe(s, request)
	values, _ := s.take(second, 2, false)
	same(t, values, "4", "5")
	s.wantError(s.commit(unfinished), wire.ConsumerFenced, "partition 0")
	s.wantLag(16)
	values, err := s.finish(second)
	s.Must(err)
	same(t, values, nodetest.Numbers(6, 19)...)
	s.wantLag(0)
}

func TestACallerThatStallsGivesUpItsPartitions(t *testing.T) {
	s := newSite(t, 1, client.Partitions(2))
	s.send(numbered(0, 19)...)
	stalled, _ := s.subscribe(s, &leatv1.ReadRequest{Topic: topic, Group: "g", MaxRecords: 1, CommitWithinMs: 200})
	other, _ := s.subscribe(s, &leatv1.ReadRequest{Topic: topic, Group: "g"})
	values, _ := s.take(other, 20, true)
	same(t, sorted(values), sorted(nodetest.Numbers(0, 19))...)
	for {
		if _, err := stalled.Recv(); err != nil {
			s.wantError(err, wire.ConsumerFenced, "committed nothing for 200ms")
			return
		}
	}
}

func TestARebalanceRepeatsNothingForCallersThatCommit(t *testing.T) {
	s := newSite(t, 1, client.Partitions(4))
	s.send(numbered(0, 199)...)
	request := &leatv1.ReadRequest{Topic: topic, Group: "g", MaxRecords: 5, StopAtEnd: true}
	first, _ := s.subscribe(s, request)
	early, _ := s.take(first, 10, true)
	second, _ := s.subscribe(s, request)
	var others []string
	ended := make(chan error)
	go func() {
		var err error
		others, err = s.finish(second)
		ended <- err
	}()
	rest, err := s.finish(first)
	s.Must(err)
	s.Must(<-ended)
	same(t, sorted(slices.Concat(early, rest, others)), sorted(nodetest.Numbers(0, 199))...)
	s.wantLag(0)
}

func TestAPositionMovesPastWhatAChainDrops(t *testing.T) {
	s := newSite(t, 1)
	stream, _ := s.subscribe(s, &leatv1.ReadRequest{Topic: topic, Consumer: "c", Transforms: keeping("never")})
	s.send(numbered(0, 9)...)
	reply := s.next(stream)
	equal(t, len(reply.GetRecords()), 0)
	s.wantLag(10)
	s.Must(s.commit(reply))
	s.wantLag(0)
}

func TestAReaderIsToldWhyItEnds(t *testing.T) {
	s := newSite(t, 1)
	request := &leatv1.ReadRequest{Topic: topic, Consumer: "c"}
	first, _ := s.subscribe(s, request)
	second, _ := s.subscribe(s, request)
	_, err := s.finish(first)
	s.wantError(err, wire.ConsumerFenced)
	s.Stop(1)
	_, err = s.finish(second)
	s.wantError(err, wire.Unavailable)
}
