package node_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/node"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/storage"
)

// tryRecover makes machine 1 the only controller.
func (s *site) tryRecover(fsys storage.FS) error {
	recovery, err := node.BeginRecovery(node.Config{DataDir: s.at(1).Config.DataDir, FS: fsys})
	if err != nil {
		return err
	}
	return errors.Join(recovery.Commit(), recovery.Close())
}

func (s *site) kill(machines ...int) {
	s.t.Helper()
	for _, machine := range machines {
		s.Must(s.at(machine).Kill())
	}
}

func (s *site) user() *client.Client {
	s.t.Helper()
	c, err := s.Connect(s.Ctx)
	s.Must(err)
	s.t.Cleanup(func() { s.Must(c.Close()) })
	return c
}

func (s *site) write(c *client.Client, topic, value string) {
	s.t.Helper()
	producer, err := c.Producer(s.Ctx, topic)
	s.Must(err)
	s.Must(producer.Send(s.Ctx, client.Record{Value: []byte(value)}))
	s.Must(producer.Close(s.Ctx))
}

func (s *site) values(c *client.Client, topic string) string {
	s.t.Helper()
	consumer, err := c.Consumer(s.Ctx, topic, client.FromBeginning(), client.StopAtEnd())
	s.Must(err)
	defer func() { s.Must(consumer.Close()) }()
	var values []string
	for record, err := range consumer.Records(s.Ctx) {
		s.Must(err)
		values = append(values, string(record.Value))
	}
	return strings.Join(values, " ")
}

// The survivor misses a topic, a node, a node's restarts, and a move to that node.
func TestRecoveryFromALaggingControllerKeepsWhatSPUsHold(t *testing.T) {
	s := newSite(t, onlySC, onlySC, onlySC, onlySPU, onlySPU)
	s.start(1, 2, 3)
	s.start(4)
	c := s.user()
	admin, clusterID := c.Admin(), c.ClusterID()
	s.Must(admin.CreateTopic(s.Ctx, "known"))
	s.write(c, "known", "a")
	s.stop(4)
	pulses, err := leatv1.NewPresenceClient(s.conn(1)).Pulse(s.Ctx, &leatv1.PulseRequest{})
	s.Must(err)
	s.Until("the survivor knows of that stop, and so of the topic", func() bool {
		pulse, err := pulses.Recv()
		s.Must(err)
		return slices.ContainsFunc(pulse.GetIntroduction().GetNodes(), func(status *leatv1.NodeStatus) bool {
			return status.GetNode().GetState() == leatv1.NodeState_NODE_STATE_STOPPED
		})
	})
	s.stop(1)

	for range 2 {
		s.stop(4)
		s.start(4)
	}
	s.start(5)
	s.Must(admin.MovePartition(s.Ctx, "known", 0, 5))
	s.Until("the move is done", func() bool {
		p := s.topic(2, "known").GetPartitions()[0]
		return len(p.GetReplicas()) == 1 && len(p.GetEvicted()) == 0
	})
	s.write(c, "known", "b")
	missed := s.createTopic(2, "missed", 1)
	s.write(c, "missed", "c")
	before := s.topic(2, "known")
	spu, _ := s.at(4).start(s.Ctx)
	s.kill(2, 3, 5)

	s.Must(s.tryRecover(nil))
	s.start(1)
	<-spu.Done()
	equal(t, strings.Contains(spu.Err().Error(), "the cluster has been recovered"), true)
	s.stop(4)
	s.start(4, 5)
	equal(t, s.topic(1, "known").GetPartitions()[0].GetLeader(), 0)
	s.Must(errors.Join(admin.ReplaceNode(s.Ctx, 2), admin.ReplaceNode(s.Ctx, 3)))

	s.write(c, "known", "d")
	equal(t, s.values(c, "known"), "a b d")
	equal(t, s.values(c, fmt.Sprintf("recovered-%016x", missed.GetId())), "c")
	after := s.topic(1, "known")
	if after.GetRevision() <= before.GetRevision() || after.GetPartitions()[0].GetLeaderEpoch() <= before.GetPartitions()[0].GetLeaderEpoch() {
		t.Fatalf("it was {%v}, and is {%v}", before, after)
	}
	equal(t, s.user().ClusterID(), clusterID)
	s.launch(2, 3)
	for _, lost := range []int{2, 3} {
		nodetest.WantError(t, s.tryStart(lost), wire.WrongIdentity, "given up")
	}
	equal(t, s.values(s.user(), "known"), "a b d")
}

func TestTheOldQuorumGivesWayToARecoveredCluster(t *testing.T) {
	s := newSite(t, both, both, both)
	s.start(1, 2, 3)
	s.createTopic(1, "t", 1)
	s.write(s.user(), "t", "a")
	s.kill(1, 2, 3)
	s.Must(s.tryRecover(nil))

	s.start(2, 3) // out of the survivor's hearing, as it is down
	old, _ := s.at(2).start(s.Ctx)
	other, _ := s.at(3).start(s.Ctx)
	s.start(1)
	<-old.Done()
	<-other.Done()
	equal(t, s.roll(1), "1@1 votes, 2@2 away, 3@3 away")

	s.stop(2, 3)
	s.start(2, 3)
	s.awaitRoll(1, "1@1 votes, 2@2 votes, 3@3 votes")
	s.Must(s.AwaitHealthy(s.Ctx))
	_, err := os.Stat(filepath.Join(s.at(2).Config.DataDir, "controller.before-recovery-1", "raft.db"))
	s.Must(err)

	s.stop(1, 2, 3)
	s.start(2, 3) // they now have the metadata, and need the survivor no more
	c := s.user()
	s.write(c, "t", "b")
	equal(t, s.values(c, "t"), "a b")
}

// failingFS fails the rename that saves a file, before or after it takes effect.
type failingFS struct {
	storage.FS
	name    string
	renames bool
}

func (f failingFS) Rename(from, to string) error {
	if filepath.Base(to) != f.name {
		return f.FS.Rename(from, to)
	}
	if f.renames {
		return errors.Join(f.FS.Rename(from, to), syscall.EIO)
	}
	return syscall.EIO
}

func TestAnInterruptedRecoveryCanBeRepeatedOrStarted(t *testing.T) {
	s := newSite(t, both)
	s.start(1)
	s.createTopic(1, "t", 1)
	want := "a"
	s.write(s.user(), "t", want)
	equal(t, strings.Contains(fmt.Sprint(s.tryRecover(nil)), "in use"), true)
	for _, fault := range []failingFS{{storage.OS(), "node.json", false}, {storage.OS(), "node.json", true}, {storage.OS(), "controllers.txt", false}} {
		for _, repeat := range []bool{false, true} {
			s.stop(1)
			nodetest.WantError(t, s.tryRecover(fault), syscall.EIO)
			if repeat {
				s.Must(s.tryRecover(nil))
			}
			s.start(1)
			c := s.user()
			s.write(c, "t", "b")
			want += " b"
			equal(t, s.values(c, "t"), want)
		}
	}
	drafts, err := filepath.Glob(filepath.Join(s.at(1).Config.DataDir, "controller.draft-*"))
	s.Must(err)
	equal(t, len(drafts), 0)
}

func TestASecondSurvivorThatWasRecoveredTooRejoinsTheFirst(t *testing.T) {
	s := newSite(t, both, both, both)
	s.start(1, 2, 3)
	s.createTopic(1, "t", 1)
	s.write(s.user(), "t", "a")
	s.kill(1, 2, 3)
	s.Must(s.tryRecover(nil))
	second, err := node.BeginRecovery(node.Config{DataDir: s.at(2).Config.DataDir})
	s.Must(err)
	s.Must(errors.Join(second.Commit(), second.Close()))

	s.start(1)
	s.start(2)
	equal(t, s.roll(1), "1@1 votes, 2@2 votes, 3@3 away")
	s.start(3)
	equal(t, s.values(s.user(), "t"), "a")
}

func TestARecoveryDoesNotTakeADamagedLogForAnEmptyOne(t *testing.T) {
	s := newSite(t, both, onlySPU)
	s.start(1)
	s.start(2)
	c := s.user()
	s.Must(c.Admin().CreateTopic(s.Ctx, "t", client.Replicas(2), client.MinInSync(1)))
	s.write(c, "t", "a")
	s.stop(2)
	s.write(c, "t", "b")
	folder := filepath.Join(s.at(1).Config.DataDir, "logs", storage.LogID{Topic: s.topic(1, "t").GetTopic().GetId()}.String())
	s.stop(1)
	s.Must(os.Truncate(filepath.Join(folder, "00000000000000000000.log"), 1<<30)) // too much for a torn tail

	s.Must(s.tryRecover(nil))
	s.start(1)
	s.start(2)
	var p *leatv1.Partition
	s.Until("the recovery has ended", func() bool {
		p = s.topic(1, "t").GetPartitions()[0]
		return p.GetRecovery() == nil
	})
	equal(t, p.GetLeader(), 0)
}
