package replica_test

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/policy"
	"github.com/leatstream/leat/sc/store"
	"github.com/leatstream/leat/storage"
	"github.com/leatstream/leat/storage/simdisk"
)

// aWhile is longer than every timeout.
const aWhile = 12 * time.Second

func TestARecordIsAcknowledgedOnceEveryInSyncReplicaHasSyncedIt(t *testing.T) {
	s := newScript(t, nil)
	for id := range int32(3) {
		s.nodes[id+1].slowDisk = true
		outcome := s.produce(1, "a")
		s.want(outcome, errWaiting)
		s.nodes[id+1].slowDisk = false
		s.run()
		s.want(outcome, nil)
	}
	s.wantLog("a a a", 1, 2, 3)
}

func TestABufferedRecordIsAcknowledgedOnceWrittenAndReadOnceSynced(t *testing.T) {
	s := newScript(t, &leatv1.TopicConfig{Durability: leatv1.Durability_DURABILITY_BUFFERED})
	s.nodes[3].slowDisk, s.held[route{1, 3}] = true, true
	outcome := s.produce(1, "a")
	s.want(outcome, errWaiting)
	clear(s.held)
	s.run()
	s.want(outcome, nil)
	if p := s.progress(1); p.Committed != 0 || p.Promised != 1 {
		t.Fatalf("got %+v before the sync", p)
	}
}

func TestR1AFollowerKeepsWhatItDoesNotKnowToBeCommitted(t *testing.T) {
	s := newScript(t, nil)
	s.store(1, "a") // no tick has yet told the followers
	s.crash(2)
	s.start(2)
	s.kill(1)
	s.run()
	s.wantRoles(2, 2, 3)
	s.store(2, "b")
	s.start(1)
	s.wait(aWhile)
	s.wantLog("a b", 1, 2, 3)
}

func TestR2ReplicasAgreeAfterQuickElections(t *testing.T) {
	for _, unreplicated := range [][]string{{"x", "y", "z"}, {"x", "", "z"}} {
		t.Run(strings.Join(unreplicated, ""), func(t *testing.T) {
			s := newScript(t, nil)
			s.store(1, "a")
			s.kill(3)
			s.held[route{1, 2}], s.held[route{2, 1}] = true, true
			for _, value := range unreplicated {
				s.run()
				leader := s.partition().GetLeader()
				if value != "" {
					defer s.want(s.produce(leader, value), wire.OutcomeUnknown)
				}
				s.setOnline(leader, false)
				s.setOnline(leader, true)
			}
			s.run()
			s.wantLog("a x z", 1)
			clear(s.held)
			s.store(2, "b")
			s.wantLog(strings.Join(strings.Fields("a "+unreplicated[1]+" b"), " "), 1, 2)
		})
	}
}

func TestR2AFollowerDoesNotVouchForWhatItIsCuttingOff(t *testing.T) {
	s := newScript(t, nil)
	s.store(1, "a")
	s.held[route{1, 2}] = true
	s.produce(1, "x")
	s.crash(1)
	s.start(1)
	s.held = map[route]bool{{2, 1}: true, {2, 3}: true}
	s.run()
	s.wantRoles(2, 1, 2, 3)

	// While node 3 cuts x off for node 2, the lead returns to node 1, which has it.
	s.nodes[3].disk.SetFault(func(simdisk.Op) error {
		s.nodes[3].disk.SetFault(nil)
		s.nodes[3].slowDisk, s.held = true, map[route]bool{{1, 3}: true}
		s.crash(2)
		s.start(2)
		s.run()
		return nil
	})
	delete(s.held, route{2, 3})
	s.run()
	s.wantRoles(1, 1, 2, 3)
	s.wantLog("a", 3)
	if p := s.progress(1); p.Committed > 1 {
		t.Fatalf("got %+v, though an in-sync replica has only one record", p)
	}
	s.nodes[3].slowDisk, s.held = false, nil
	s.store(1, "b")
	s.wantLog("a x b", 1, 2, 3)
}

func TestR3AZombieLeaderCommitsNothing(t *testing.T) {
	s := newScript(t, nil)
	s.store(1, "a")
	s.nodes[1].deaf = true
	s.setOnline(1, false)
	s.run()
	outcome := s.produce(1, "x")
	s.wantLog("a", 2, 3)
	s.store(2, "b")
	s.wait(aWhile)
	s.want(outcome, errWaiting)

	s.nodes[1].deaf = false
	s.setOnline(1, true)
	s.wait(aWhile)
	s.want(outcome, wire.OutcomeUnknown)
	s.wantLog("a b", 1, 2, 3)
	s.wantRoles(2, 1, 2, 3)
}

// The same node leads in both epochs, so only the epoch tells its reports apart.
func TestR3AReportOfAnotherEpochDoesNotCount(t *testing.T) {
	s := newScript(t, &leatv1.TopicConfig{Replicas: 2})
	s.held[route{2, 1}] = true
	s.produce(1, "x")
	late := s.sent[len(s.sent)-1]
	s.nodes[2].deaf = true
	s.crash(1)
	s.setOnline(2, false)
	s.start(1)
	clear(s.held)
	s.nodes[1].inbox = append(s.nodes[1].inbox, late)
	s.run()
	if _, err := s.replica(1).Progress(); !errors.Is(err, wire.Unavailable) {
		t.Fatalf("got %v from a leader that has heard nothing in its epoch", err)
	}
}

func TestR4TheSetNeverShrinksToTheLeader(t *testing.T) {
	s := newScript(t, nil)
	s.held[route{1, 2}], s.held[route{1, 3}] = true, true
	s.nodes[1].mute = true
	outcome := s.produce(1, "x")
	s.wait(aWhile)
	s.wantRoles(1, 1, 2, 3)
	s.nodes[1].mute = false
	s.wait(aWhile)
	s.wantRoles(1, 1, 3)
	s.want(outcome, errWaiting)
	if committed := s.progress(1).Committed; committed != 0 {
		t.Fatalf("it has committed %d records alone", committed)
	}
}

func TestR4ADropCountsOnlyOnceItIsCommitted(t *testing.T) {
	s := newScript(t, nil)
	s.disconnect(1, 3)
	s.nodes[1].mute = true
	outcome := s.produce(1, "a")
	s.wait(aWhile)
	s.want(outcome, errWaiting)
	s.grant(s.nodes[1].unsent[0])
	s.run()
	s.want(outcome, nil)
}

func TestR4ALeaderThatIsCutOffRefusesWritesAndStepsDown(t *testing.T) {
	s := newScript(t, nil)
	s.held[route{1, 2}] = true
	waiting := s.produce(1, "a")
	s.disconnect(1, 2, 3)
	s.want(waiting, wire.OutcomeUnknown)
	s.want(s.produce(1, "x"), wire.Unavailable)
	s.wait(2 * time.Second)
	s.wantRoles(2, 2, 3)
	s.store(2, "b")
	s.wantLog("b", 2, 3)
}

// dropThree leaves node 3 running and level, but out of the set, with the leader's
// request to admit it unsent.
func dropThree(s *script) *leatv1.ChangePartitionsRequest {
	s.setOnline(3, false)
	s.store(1, "a")
	s.nodes[1].mute = true
	s.setOnline(3, true)
	s.run()
	s.wantRoles(1, 1, 2)
	return s.nodes[1].unsent[0]
}

func TestR5AJoinerCountsUntilTheOutcomeIsKnown(t *testing.T) {
	s := newScript(t, nil)
	admission := dropThree(s)
	s.nodes[1].deaf = true
	s.grant(admission)
	s.disconnect(1, 3)
	outcome := s.produce(1, "x")
	s.wait(aWhile)
	s.want(outcome, errWaiting) // or else node 3, which may now be elected, would lack it
}

func TestR5AJoinerNeedsAllThatTheLeaderInherited(t *testing.T) {
	s := newScript(t, nil)
	s.kill(3)
	s.store(1, "a")
	s.kill(1) // before node 2 has heard that it was committed
	s.start(3)
	s.nodes[3].slowDisk = true
	s.wait(time.Second)
	s.wantRoles(2, 1, 2)
	s.nodes[3].slowDisk = false
	s.wait(2 * time.Second)
	s.wantRoles(2, 2, 3)
	s.wantLog("a", 3)
}

func TestR6ALateAdmissionOfAWipedFollowerIsRefused(t *testing.T) {
	s := newScript(t, nil)
	admission := dropThree(s)
	s.kill(3)
	s.wipe(3)
	s.held[route{1, 3}] = true
	s.start(3)
	s.grant(admission)
	s.wantRoles(1, 1, 2)
	s.store(1, "b") // the refusal has ended the wait for it

	s.nodes[1].mute = false
	clear(s.held)
	s.wait(aWhile)
	s.wantRoles(1, 1, 2, 3)
	s.wantLog("a b", 3)
}

func TestR7TheLastReplicaStandingIsNotTrustedOnceWiped(t *testing.T) {
	s := newScript(t, nil)
	s.kill(3)
	s.store(1, "a")
	s.kill(2)
	s.kill(1)
	s.wipe(1)
	s.start(1)
	s.start(3)
	s.wait(aWhile)
	s.wantRoles(0, 2)
	s.start(2)
	s.wait(aWhile)
	s.wantRoles(2, 1, 2, 3)
	s.wantLog("a", 1, 2, 3)
}

func TestR8ANewLeaderPromisesAllThatItInherited(t *testing.T) {
	s := newScript(t, nil)
	s.store(1, "a")
	s.held[route{3, 2}] = true
	s.kill(1)
	s.run()
	if p := s.progress(2); p.Committed != 0 || p.Promised != 1 {
		t.Fatalf("got %+v before any follower has reported", p)
	}
	clear(s.held)
	s.run()
	if p := s.progress(2); p.Committed != 1 {
		t.Fatalf("got %+v on an idle partition", p)
	}
}

func TestR10AStuckDiskCostsAReplicaItsPlace(t *testing.T) {
	for stuck, leader := range map[int32]int32{1: 2, 3: 1} {
		t.Run("", func(t *testing.T) {
			s := newScript(t, nil)
			s.nodes[stuck].slowDisk = true
			s.produce(1, "a")
			s.wait(6 * time.Second)
			s.wantRoles(leader, slices.DeleteFunc([]int32{1, 2, 3}, func(id int32) bool { return id == stuck })...)
			s.store(leader, "b")
		})
	}
}

func TestR10ALeaderWhoseLogNeverOpensGivesWay(t *testing.T) {
	s := newScript(t, nil)
	s.store(1, "a")
	s.crash(1)
	s.nodes[1].slowChores = true
	s.start(1)
	s.decide(func(txn *store.Txn) error {
		policy.Tend(txn, "", policy.Chores{Balance: true})
		return nil
	})
	s.wantRoles(1, 1, 2, 3)
	s.wait(6 * time.Second)
	s.wantRoles(2, 2, 3)
	s.store(2, "b")
}

func TestR10ReplayedEnvelopesChangeNothing(t *testing.T) {
	s := newScript(t, nil)
	s.held[route{1, 2}] = true
	s.produce(1, "x") // which node 3 has to cut
	s.kill(1)
	s.run()
	s.store(2, "a", "b")
	for _, p := range slices.Backward(s.sent) {
		if p.from != 1 && p.to != 1 {
			s.nodes[p.to].inbox = append(s.nodes[p.to].inbox, p)
		}
	}
	s.run()
	s.wantLog("a b", 2, 3)
	outcome := s.produce(2, "c")
	s.wait(2 * time.Second)
	s.want(outcome, nil)
	s.wantLog("a b c", 2, 3)
}

func TestR11ARestartedLeaderLeadsInANewEpoch(t *testing.T) {
	s := newScript(t, &leatv1.TopicConfig{Replicas: 2, MinInSync: 1})
	s.nodes[1].slowDisk = true
	s.produce(1, "x")
	s.wantLog("x", 2)
	s.crash(1)
	s.setOnline(2, false)
	s.start(1)
	s.disconnect(1, 2)
	s.run()
	s.store(1, "a")
	s.connect(1, 2)
	s.setOnline(2, true)
	s.wait(aWhile)
	s.wantLog("a", 1, 2)
}

func TestS3ALeaderThatMayHaveLostItsTailGivesWayToALongerLog(t *testing.T) {
	s := newScript(t, nil)
	s.store(1, "a", "b")
	for id := range int32(3) {
		s.crash(id + 1)
	}
	s.setOnline(2, false)
	s.setOnline(3, false)
	// Damage to both copies of the last record passes for a write that was cut short.
	files, err := s.nodes[1].disk.List("logs")
	s.must(err)
	for _, file := range append(files, storage.DirEntry{Name: strings.TrimPrefix(segment, "logs/")}) {
		_ = s.nodes[1].disk.Edit("logs/"+file.Name, func(data []byte) []byte {
			return bytes.ReplaceAll(data, []byte("\x02b\x00"), []byte("\x02?\x00"))
		})
	}
	s.start(1)
	s.wait(aWhile)
	s.wantLog("a", 1)
	s.want(s.produce(1, "x"), wire.Unavailable)
	s.start(3)
	s.wait(aWhile)
	s.wantRoles(3, 1, 3)
	s.wantLog("a b", 1, 3)
}

func (s *script) flip(id int32, value string) {
	s.must(s.nodes[id].disk.Edit(segment, func(data []byte) []byte {
		data = slices.Clone(data)
		data[bytes.Index(data, []byte(value))] ^= 1
		return data
	}))
}

func (s *script) scrub() {
	for _, n := range s.running() {
		for more := true; more; {
			more = n.set.Scrub(100)
		}
	}
}

func TestS2ReplicasThatAreDamagedInDifferentPlacesAllHeal(t *testing.T) {
	s := newScript(t, nil)
	s.store(1, "first", "second", "third")
	s.flip(1, "first")
	s.flip(1, "third")
	s.flip(2, "first")
	s.flip(3, "second")
	if _, err := s.replica(1).Read(0, 1, 1); !wire.Passing(err) {
		t.Fatalf("a reader gets %v while the damage can be mended", err)
	}
	s.scrub()
	s.wait(aWhile)
	s.wantLog("first second third", 1, 2, 3)
	s.wantRoles(1, 1, 2, 3)
}

func TestS2ARecordWithNoGoodCopyIsReportedAndWritesGoOn(t *testing.T) {
	s := newScript(t, nil)
	s.store(1, "first", "second")
	for id := range int32(3) {
		s.must(s.nodes[id+1].logs.Checkpoint())
		s.crash(id + 1)
		s.flip(id+1, "first")
	}
	for id := range int32(3) {
		s.start(id + 1)
	}
	s.wait(aWhile)
	leader := s.partition().GetLeader()
	if _, err := s.replica(leader).Read(0, 1, 1); !errors.Is(err, wire.Corrupt) {
		t.Fatalf("a reader gets %v", err)
	}
	s.store(leader, "third")
}

func TestAForcedElectionTakesTheLongestLogThatIsLeft(t *testing.T) {
	s := newScript(t, &leatv1.TopicConfig{MinInSync: 1})
	for id, value := range []string{"a", "b"} {
		s.store(1, value)
		s.kill(int32(id + 2))
	}
	s.store(1, "lost")
	s.kill(1)
	s.start(2)
	s.start(3)
	s.wait(aWhile)
	s.wantRoles(0, 1)
	s.decide(func(txn *store.Txn) error {
		_, err := policy.ElectLeader(txn, &leatv1.ElectLeaderRequest{Topic: "t", Force: true})
		return err
	})
	s.run()
	s.store(3, "c")
	s.start(1)
	s.wait(aWhile)
	s.wantLog("a b c", 1, 2, 3)
}

func TestAMoveCopiesTheLogAndThenRemovesIt(t *testing.T) {
	s := newScript(t, &leatv1.TopicConfig{Replicas: 1})
	s.store(1, "a")
	for _, to := range []int32{2, 1} {
		s.decide(func(txn *store.Txn) error {
			return policy.MovePartition(txn, &leatv1.MovePartitionRequest{Topic: "t", To: []int32{to}})
		})
		s.run()
		s.wantRoles(to, to)
		s.wantLog("a", to)
		if _, err := s.nodes[3-to].disk.Open(segment); err == nil || len(s.partition().GetEvicted()) > 0 {
			t.Fatalf("node %d has not let go of its copy", 3-to)
		}
	}
}

func TestCatchingUpLeavesRoomForLiveWrites(t *testing.T) {
	s := newScript(t, nil)
	s.kill(3)
	large := strings.Repeat("x", 1<<20)
	s.store(1, slices.Repeat([]string{large}, 12)...)
	s.wait(time.Second)
	s.start(3)
	s.nodes[3].slowDisk = true
	s.store(1, "live")
	if sent := s.replica(3).Log().Bytes(); sent == 0 || sent > 9<<20 {
		t.Fatalf("%d bytes were sent to a follower that has synced none", sent)
	}
	s.nodes[3].slowDisk = false
	s.run()
	s.wantRoles(1, 1, 2, 3)
}

func TestANodeThatHasBeenReplacedServesNoMore(t *testing.T) {
	s := newScript(t, nil)
	zombie, leader := s.nodes[1].set, s.replica(1)
	s.kill(1)
	s.wipe(1)
	s.start(1)
	err := zombie.Apply(policy.Assignments(store.Change{View: s.state.View(), Resync: true}, 1))
	if _, serving := leader.Progress(); !errors.Is(err, wire.WrongIdentity) || !errors.Is(serving, wire.NotLeader) {
		t.Fatalf("got %v and %v", err, serving)
	}
}
