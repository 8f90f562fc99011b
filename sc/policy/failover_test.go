package policy_test

import (
	"testing"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/policy"
	"github.com/leatstream/leat/sc/store"
)

// replicated returns a world whose topic t is on nodes 1, 2 and 3, and led by 1.
func replicated(t *testing.T, spus int32) *world {
	w := newWorld(t, spus)
	w.createTopic("t", 1, 3)
	w.want("t", "replicas [1 2 3] in sync [1 2 3] leader 1 epoch 1")
	return w
}

func TestSetNeverShrinksToTheLeader(t *testing.T) { // R4
	w := replicated(t, 3)
	must(t, w.ask(1, "t", drop, 1))
	must(t, w.ask(1, "t", drop, 3))
	must(t, w.ask(1, "t", drop, 2))
	w.fail(2)
	w.want("t", "replicas [1 2 3] in sync [1 2] leader 1 epoch 1")

	w.fail(1)
	w.want("t", "replicas [1 2 3] in sync [1 2] leader 0 epoch 1")
	w.setOnline(2, true)
	w.tend()
	w.want("t", "replicas [1 2 3] in sync [1 2] leader 2 epoch 2")
}

func TestSetIsLeftAloneWhenTooFewAreOnline(t *testing.T) { // R7
	w := replicated(t, 3)
	w.setOnline(1, false)
	w.fail(2)
	w.want("t", "replicas [1 2 3] in sync [1 2 3] leader 3 epoch 2")
}

func TestAdmissionIsSettledByOneAnswer(t *testing.T) { // R5, C2
	w := replicated(t, 4)
	w.fail(3)
	request := w.change(w.partitions("t")[0], admit, 3)
	must(t, w.send(1, request))
	equal(t, w.partitions("t")[0].GetVersion(), request.GetVersion()+1)
	w.setOnline(3, true)
	must(t, w.send(1, request))
	must(t, w.ask(1, "t", admit, 4))
	w.want("t", "replicas [1 2 3] in sync [1 2] leader 1 epoch 1")

	request = w.change(w.partitions("t")[0], admit, 3)
	for range 2 {
		must(t, w.send(1, request))
		w.want("t", "replicas [1 2 3] in sync [1 2 3] leader 1 epoch 1")
		equal(t, w.partitions("t")[0].GetVersion(), request.GetVersion()+1)
	}
}

func TestLateAdmissionOfAnEarlierIncarnationIsRefused(t *testing.T) { // R6
	for _, comeBack := range []func(*world, int32) error{(*world).restart, (*world).wipe} {
		w := replicated(t, 3)
		w.fail(3)
		late := w.change(w.partitions("t")[0], admit, 3)
		must(t, comeBack(w, 3))
		equal(t, w.partitions("t")[0].GetVersion(), late.GetVersion())
		must(t, w.send(1, late))
		w.want("t", "replicas [1 2 3] in sync [1 2] leader 1 epoch 1")
	}
}

func TestChangesThatAreStaleOrNotTheSendersAreIgnored(t *testing.T) { // C3
	w := replicated(t, 4)
	p, revision := w.partitions("t")[0], w.View().Revision()
	for _, kind := range []leatv1.ChangeKind{admit, drop, yield, stepDown, release, 0, 99} {
		must(t, w.ask(2, "t", kind, 3))
	}
	must(t, w.ask(4, "t", withdraw, 0))
	must(t, w.ask(1, "t", yield, 4))
	equal(t, w.View().Revision(), revision)

	must(t, w.send(1, w.change(p, drop, 3), w.change(p, drop, 2)))
	must(t, w.send(1, w.change(p, stepDown, 0)))
	w.want("t", "replicas [1 2 3] in sync [1 2] leader 1 epoch 1")

	must(t, w.deleteTopic("", "t"))
	w.createTopic("t", 1, 3)
	must(t, w.send(1, w.change(p, stepDown, 0)))
	w.want("t", "replicas [1 2 3] in sync [1 2 3] leader 1 epoch 1")

	must(t, w.restart(1))
	err := policy.ChangePartitions(w.View().Begin(), &leatv1.ChangePartitionsRequest{NodeId: 1, Incarnation: 1})
	wantRefusal(t, err, wire.WrongIdentity, "since its start number 1")
	wantRefusal(t, w.send(1, make([]*leatv1.PartitionChange, policy.MaxBatch+1)...), wire.Invalid, "too many")
}

func TestLeaderGivesWay(t *testing.T) {
	w := replicated(t, 3)
	must(t, w.ask(1, "t", yield, 3))
	w.want("t", "replicas [1 2 3] in sync [1 2 3] leader 3 epoch 2")
	must(t, w.ask(3, "t", stepDown, 0))
	w.want("t", "replicas [1 2 3] in sync [1 2] leader 1 epoch 3")
	must(t, w.ask(1, "t", stepDown, 0))
	w.want("t", "replicas [1 2 3] in sync [1 2] leader 2 epoch 4")

	w.fail(1)
	must(t, w.ask(2, "t", stepDown, 0))
	must(t, w.ask(2, "t", yield, 1))
	w.want("t", "replicas [1 2 3] in sync [1 2] leader 2 epoch 4")
	must(t, w.ask(2, "t", withdraw, 0))
	w.want("t", "replicas [1 2 3] in sync [1] leader 0 epoch 4")
}

func TestDamagedReplicasWithdrawDownToOne(t *testing.T) {
	w := replicated(t, 3)
	for _, id := range (ids{1, 3, 2}) {
		must(t, w.ask(id, "t", withdraw, 0))
	}
	w.want("t", "replicas [1 2 3] in sync [2] leader 2 epoch 2")
}

func TestLeadershipSpreadsAndReturns(t *testing.T) {
	w := newWorld(t, 3)
	w.createTopic("t", 12, 3)
	w.fail(1)
	w.wantLoads([]int64{12, 12, 12}, []int64{0, 6, 6})
	w.setOnline(1, true)
	w.balance()
	w.catchUp()
	w.wantLoads([]int64{12, 12, 12}, []int64{0, 6, 6})
	w.balance()
	w.wantLoads([]int64{12, 12, 12}, []int64{4, 4, 4})
}

func TestTopicIsCreatedWhileANodeIsDown(t *testing.T) {
	w := newWorld(t, 3)
	w.fail(1)
	w.createTopic("t", 12, 3)
	w.want("t", "replicas [1 2 3] in sync [2 3] leader 2 epoch 1")
	w.createTopic("pairs", 2, 2)
	w.wantLoads([]int64{12, 14, 14}, []int64{0, 7, 7})

	w.fail(2)
	equal(t, w.partitions(w.createTopic("u", 1, 3).GetName())[0].GetLeader(), 3)
	equal(t, len(w.partitions("u")[0].GetInSync()), 3)
	w.fail(3)
	_, err := w.create(&leatv1.CreateTopicRequest{Name: "v"})
	wantRefusal(t, err, wire.Unavailable, "until an SPU is online")
}

func TestElectLeader(t *testing.T) { // R7, C2
	w := replicated(t, 3)
	plain, force := &leatv1.ElectLeaderRequest{Topic: "t"}, &leatv1.ElectLeaderRequest{Topic: "t", Force: true}
	must(t, w.ask(1, "t", stepDown, 0))
	must(t, w.ask(2, "t", yield, 3))
	_, err := w.elect(force) // enough are online, so it forces nothing
	must(t, err)
	w.want("t", "replicas [1 2 3] in sync [2 3] leader 2 epoch 4")

	w.fail(3)
	once := &leatv1.ElectLeaderRequest{RequestId: "r", Topic: "t", Force: true}
	first, err := w.elect(once)
	must(t, err)
	w.want("t", "replicas [1 2 3] in sync [1 2] leader 2 epoch 5")
	w.fail(2)
	w.fail(1)
	_, err = w.elect(force)
	wantRefusal(t, err, wire.Invalid, "no replica online")

	w.setOnline(3, true)
	retried, err := w.elect(once)
	must(t, err)
	equal(t, retried, first)
	_, err = w.elect(plain)
	wantRefusal(t, err, wire.Invalid, "start node 1 or 2, or use --force to go on with what is on node 3 and lose")
	must(t, w.replace("", 1))
	must(t, w.replace("", 2))
	_, err = w.elect(plain)
	wantRefusal(t, err, wire.Invalid, "no in-sync replica left")
	_, err = w.elect(force)
	must(t, err)
	w.want("t", "replicas [1 2 3] in sync [3] leader 3 epoch 7")
}

func TestWatchersLearnOfChanges(t *testing.T) {
	w := replicated(t, 4)
	topic, since := policy.Topics(w.View())[0], w.View().Revision()
	w.createTopic("other", 1, 1)
	equal(t, policy.RoutesChanged(w.View(), topic, since), false)
	must(t, w.move("t", 2, 3, 4))
	equal(t, policy.RoutesChanged(w.View(), topic, since), true)

	w.catchUp()
	since = w.View().Revision()
	w.setOnline(4, false)
	equal(t, policy.RoutesChanged(w.View(), topic, since), true)

	evicted := policy.Assignments(store.Change{View: w.View(), Resync: true}, 1)
	equal(t, evicted.GetPartitions(), w.partitions("t"))
	equal(t, evicted.GetNodes(), policy.Nodes(w.View()))
	equal(t, policy.Assignments(store.Change{View: w.View()}, 1).GetNodes(), nil)
	equal(t, len(policy.Assignments(store.Change{View: w.View(), Keys: []store.Key{{Kind: "node"}}}, 1).GetNodes()), 4)
}

func TestHealth(t *testing.T) {
	w := newWorld(t, 3)
	want := func(moving int64, problems ...string) {
		t.Helper()
		equal(t, policy.Health(w.View(), everyTopic), &leatv1.CheckHealthResponse{Problems: problems, Moving: moving})
	}
	w.createTopic("lone", 1, 1)
	w.createTopic("t", 1200, 3)
	must(t, w.move("lone", 2))
	want(1)

	const many = "1,200 partitions (t/0, t/1, t/2 and 1,197 more) have "
	w.fail(3)
	want(1, "node 3 is offline", many+"a replica out of sync, on node 3")
	w.leave(1)
	w.tend()
	want(1, "partition lone/0 has no leader until an in-sync replica is back on node 1",
		many+"too few in-sync replicas online to take writes: waiting for node 1 or 3", "node 3 is offline", "node 1 is stopped")
	must(t, w.replace("", 1))
	w.fail(2)
	want(1, "partition lone/0 has no leader, and no in-sync replica is left: "+
		"`leat partition elect TOPIC/P --force` goes on with what the other replicas hold",
		many+"no leader until an in-sync replica is back on node 2", "nodes 2 and 3 are offline",
		"node 1 is vacant: start a node with an empty data folder to fill each vacant place")
}

func TestHealthDoesNotOfferADrainingPlaceToNewcomers(t *testing.T) {
	w := newWorld(t, 2)
	w.fail(2)
	must(t, w.drain(2, false))
	must(t, w.replace("", 2))
	equal(t, policy.Health(w.View(), everyTopic).GetProblems(), []string{"node 2 is vacant and draining: finish with `leat node remove ID`, " +
		"or run `leat node drain ID --cancel` so that an empty node can fill the place"})

	must(t, w.drain(2, true))
	newcomer, err := w.join("", &leatv1.Node{FolderId: "new", Roles: spuRole, StartId: "first", Incarnation: 1})
	must(t, err)
	equal(t, newcomer.GetId(), 2)
}
