package node_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/node"
	"github.com/leatstream/leat/storage/simdisk"
)

const threeVoters = "1@1 votes, 2@2 votes, 3@3 votes"

func TestPeersFoundOneClusterOnceAllHaveAnswered(t *testing.T) { // C5
	s := newSite(t, both, both, both)
	s.launch(1, 2)
	s.awaitLog("have none (no answer from " + s.address(3))
	s.awaitProblem(1, "in no cluster yet") // though most of the controllers run
	s.start(1, 2, 3)
	equal(t, s.roll(2), threeVoters)
	equal(t, s.createTopic(3, "t", 1).GetConfig().GetReplicas(), 3)
}

func TestAClusterSurvivesAKillRightAfterItsStart(t *testing.T) {
	s := newSite(t, both, both, both)
	s.start(1, 2, 3)
	founder := 1 + slices.Index(s.Addrs(), slices.Min(s.Addrs()))
	s.Must(s.at(founder).Kill())
	s.createTopic(founder%3+1, "t", 1)
}

func TestPeersThatListOnlyEachOtherFoundOneCluster(t *testing.T) { // C5
	s := newSite(t, both, both, both)
	for i, m := range s.Members {
		m.Config.Peers = slices.Delete(s.Addrs(), i, i+1)
	}
	s.start(1, 2, 3)
	equal(t, strings.Count(s.roll(1), "votes"), 3)
}

func TestAFoundingCanBeCutShortAtAnyPoint(t *testing.T) { // C5, S6
	s := newSite(t, both, both)
	founder := s.machines[slices.Index(s.Addrs(), slices.Min(s.Addrs()))]
	s.launch(1 + slices.Index(s.Addrs(), slices.Max(s.Addrs())))
	disk := simdisk.New(1)
	for operations := 0; ; operations += 2 {
		halt := simdisk.HaltAfter(operations)
		disk.SetFault(func(op simdisk.Op) error {
			if strings.Contains(op.Path, "node.json") {
				return halt(op)
			}
			return nil
		})
		founder.Config.FS = disk
		_, err := founder.start(s.Ctx)
		if err == nil {
			break
		}
		if !disk.Halted() {
			t.Fatalf("after a start that was cut short: %v", err)
		}
		disk = disk.PowerCut()
	}
	disk.SetFault(nil)
	s.start(1, 2)
	equal(t, s.roll(1), "1@1 votes, 2@2 votes")
}

func TestEmptyPeersJoinANodeThatHasACluster(t *testing.T) { // C5
	s := newSite(t, both, both, both)
	s.at(1).Config.Peers = nil
	s.start(1)
	topic := s.createTopic(1, "t", 1)
	s.start(3) // with 2 silent
	s.start(2)
	equal(t, s.roll(2), threeVoters)
	equal(t, s.topic(3, "t").GetTopic(), topic)
}

func TestJoinNeverFoundsAndIsNeededOnlyOnce(t *testing.T) {
	s := newSite(t, both, onlySPU, both)
	for _, m := range s.Members {
		m.Config.Peers = nil
	}
	s.at(2).Config.Join, s.at(3).Config.Join = s.address(1), s.address(2)
	s.launch(3, 2)
	s.awaitLog("waiting for a peer to found the cluster")
	s.Must(s.at(3).Stop())
	s.start(1, 2)
	s.start(3) // through a node with no controller
	const roll = "1@1 votes, 2@2, 3@3 votes"
	equal(t, s.roll(2), roll)

	s.stop(1, 2, 3)
	s.at(2).Config.Join, s.at(3).Config.Join = "", ""
	s.start(1, 2, 3)
	s.awaitRoll(2, roll)
}

func TestFiveControllersOutliveTwo(t *testing.T) {
	s := newSite(t, onlySC, onlySC, both, both, both)
	s.start(1, 2, 3, 4, 5)
	equal(t, s.roll(1), threeVoters+", 4@4 votes, 5@5 votes")
	s.Must(errors.Join(s.at(1).Kill(), s.at(2).Kill()))
	s.createTopic(5, "t", 1)
	s.awaitProblem(4, "only 3 of 5 controllers are online, so one more failure")
}

func TestMistakenFlagsAreRefused(t *testing.T) { // S7
	s := newSite(t, both, both)
	s.at(1).Config.Peers, s.at(2).Config.Peers = nil, nil
	s.start(1, 2)
	topic := s.createTopic(1, "t", 1)
	s.stop(1)
	empty := func(cfg *node.Config) { cfg.DataDir = t.TempDir() }
	for phrase, mistake := range map[string]func(*node.Config){
		"belongs to another cluster":              func(cfg *node.Config) { cfg.Join = s.address(2) },
		"another cluster than the one at":         func(cfg *node.Config) { cfg.Peers = s.Addrs() },
		"has --roles sc,spu, which cannot change": func(cfg *node.Config) { cfg.Roles = onlySC },
		"--peers or --join, not both":             func(cfg *node.Config) { cfg.Peers, cfg.Join = s.Addrs(), s.address(2) },
		"missing port":                            func(cfg *node.Config) { cfg.Join = "127.0.0.1" },
		"needs --join or --peers":                 func(cfg *node.Config) { empty(cfg); cfg.Roles = onlySPU },
		"none of the peers can found":             func(cfg *node.Config) { empty(cfg); cfg.Roles, cfg.Peers = onlySPU, s.Addrs()[:1] },
	} {
		cfg := s.at(1).Config
		mistake(&cfg)
		_, err := node.Start(s.Ctx, cfg)
		wantRefusal(t, err, phrase)
	}
	s.at(1).Config.Roles = nil
	s.start(1)
	equal(t, s.topic(1, "t").GetTopic(), topic)
}

func TestAStartEndsWithItsContextAndFoundsNothingLater(t *testing.T) {
	s := newSite(t, both, both)
	ctx, cancel := context.WithCancel(s.Ctx)
	cancel()
	_, err := node.Start(ctx, s.at(1).Config)
	equal(t, errors.Is(err, context.Canceled), true)

	s.at(1).Config.Peers = nil // C5
	wantRefusal(t, s.tryStart(1), "has begun to join a cluster")
}
