package node_test

import (
	"testing"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

func TestAMemberCarriesOnUnderANewControllerAndTheOldOneKeepsQuiet(t *testing.T) { // C1, C4, G3
	s := newSite(t, onlySC, onlySC, onlySC, onlySPU)
	s.start(1, 2, 3)
	s.start(4)
	ref := &leatv1.ConsumerRef{Name: "g", Topic: "t", TopicId: s.createTopic(4, "t", 1).GetId()}
	deposed := s.controller()
	spu, old := s.admin(4), s.admin(deposed)
	joined, err := answer(s, func() (*leatv1.JoinConsumerResponse, error) {
		return spu.JoinConsumer(s.Ctx, &leatv1.JoinConsumerRequest{Consumer: ref, MemberId: "a", Group: true})
	})
	s.Must(err)
	for host := 1; host <= 4; host++ {
		if host != deposed {
			s.Network.Split(s.at(deposed).Host, s.at(host).Host)
		}
	}

	position, survivor := &leatv1.Position{Offset: 7}, s.admin(deposed%3+1)
	commit := &leatv1.PositionCommit{Generation: joined.GetShare().GetGrants()[0].GetGeneration(), Position: position}
	committed, err := answer(s, func() (*leatv1.CommitPositionsResponse, error) {
		return survivor.CommitPositions(s.Ctx, &leatv1.CommitPositionsRequest{Consumer: ref, MemberId: "a", Sequence: 1, Commits: []*leatv1.PositionCommit{commit}})
	})
	s.Must(err)
	equal(t, committed.GetLost(), nil)
	beat, err := answer(s, func() (*leatv1.HeartbeatResponse, error) {
		return spu.Heartbeat(s.Ctx, &leatv1.HeartbeatRequest{Consumer: ref, MemberId: "a"})
	})
	s.Must(err)
	equal(t, beat.GetShare(), joined.GetShare())

	lookup := &leatv1.DescribePositionsRequest{Consumer: ref, Partitions: []int32{0}}
	_, err = old.DescribePositions(s.Ctx, lookup)
	equal(t, wire.Passing(wire.FromStatus(s.Ctx, err)), true)
	s.Network.Heal()
	found, err := answer(s, func() (*leatv1.DescribePositionsResponse, error) { return old.DescribePositions(s.Ctx, lookup) })
	s.Must(err)
	equal(t, found.GetPositions()[0].GetPosition(), position)
}
