package node_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/node"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

func TestAWipedControllerReturnsAsANewMember(t *testing.T) { // C5, S7
	s := newSite(t, both, both, both)
	s.start(1, 2, 3)
	topic := s.createTopic(1, "t", 3)
	wiped := s.controller()
	s.Must(errors.Join(s.at(wiped).Kill(), os.RemoveAll(s.at(wiped).Config.DataDir)))
	s.start(wiped)
	equal(t, s.roll(wiped), threeVoters)
	s.Must(s.AwaitHealthy(s.Ctx))

	s.stop(wiped) // its folder has taken up the incarnation that it was given
	s.start(wiped)
	s.Must(s.at(wiped%3 + 1).Kill()) // so that the quorum needs its vote
	equal(t, s.topic(wiped, "t").GetTopic(), topic)
}

func TestAnOutOfDateCopyIsRefusedBeforeItCanVote(t *testing.T) { // C5, S7
	s := newSite(t, onlySC, onlySC, onlySC)
	s.start(1, 2, 3)
	s.stop(3)
	own, copied := s.at(3).Config.DataDir, t.TempDir()
	s.Must(os.CopyFS(copied, os.DirFS(own)))
	s.start(3)
	s.stop(3)
	s.stop(s.controller()%2 + 1) // what is left knows of the later start, and has no quorum

	raftFile := filepath.Join(copied, "controller", "raft.db")
	before, err := os.ReadFile(raftFile)
	s.Must(err)
	s.at(3).Config.DataDir = copied
	wantRefusal(t, s.tryStart(3), "node 3 is an out-of-date copy")
	wantRefusal(t, s.tryStart(3), "join again with an empty one")
	after, err := os.ReadFile(raftFile)
	s.Must(err)
	equal(t, string(after) == string(before), true)
}

func TestAnEmptyMachineTakesAReplacedNodesPlace(t *testing.T) {
	s := newSite(t, both, both, both, both)
	for _, m := range s.Members {
		m.Config.Peers = s.Addrs()[:3]
	}
	s.start(1, 2, 3)
	s.createTopic(1, "t", 3)
	s.Must(s.at(2).Kill())
	s.awaitRoll(1, "1@1 votes, 2@2 votes away, 3@3 votes")
	admin := s.admin(1)
	_, err := answer(s, func() (any, error) {
		return admin.ReplaceNode(s.Ctx, &leatv1.ReplaceNodeRequest{RequestId: "r", NodeId: 2})
	})
	s.Must(err)
	s.start(4)
	equal(t, s.roll(1), "1@1 votes, 2@4 votes, 3@3 votes")
	s.Must(s.AwaitHealthy(s.Ctx))
	wantRefusal(t, s.tryStart(2), "removed or replaced")
}

func TestTheControllerThatLeadsCanBeRemoved(t *testing.T) {
	s := newSite(t, onlySC, onlySC)
	s.start(1, 2)
	removed := s.controller()
	running, err := s.at(removed).start(s.Ctx)
	s.Must(err)
	admin := s.admin(3 - removed)
	_, err = answer(s, func() (any, error) {
		return admin.RemoveNode(s.Ctx, &leatv1.RemoveNodeRequest{RequestId: "r", NodeId: int32(removed)})
	})
	s.Must(err)
	s.Until("the node knows", func() bool { return running.Err() != nil })
	<-running.Done()
	equal(t, errors.Is(running.Err(), wire.WrongIdentity), true)
	s.stop(removed)
	s.awaitRoll(3-removed, map[int]string{1: "2@2 votes", 2: "1@1 votes"}[removed])
}

func TestCloseHandsOverPartitions(t *testing.T) {
	s := newSite(t, both, both, both)
	s.start(1, 2, 3)
	s.createTopic(1, "t", 3)
	leaving := s.controller()
	s.stop(leaving)
	for _, p := range s.topic(leaving%3+1, "t").GetPartitions() {
		if p.GetLeader() == 0 || int(p.GetLeader()) == leaving || len(p.GetInSync()) != 2 {
			t.Errorf("node %d has left %v", leaving, p)
		}
	}
}

func TestOnlyACloseLeavesTheLogsWhole(t *testing.T) { // S3
	s := newSite(t, both)
	wantWhole := func(want bool) {
		t.Helper()
		data, err := os.ReadFile(filepath.Join(s.at(1).Config.DataDir, "node.json"))
		s.Must(err)
		equal(t, strings.Contains(string(data), `"whole": true`), want)
	}
	for _, test := range []struct {
		stop  func(*node.Node) error
		whole bool
	}{{(*node.Node).Close, true}, {(*node.Node).Kill, false}} {
		running, err := node.Start(s.Ctx, s.at(1).Config)
		s.Must(err)
		wantWhole(false)
		s.Must(test.stop(running))
		wantWhole(test.whole)
	}
}
