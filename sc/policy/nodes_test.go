package policy_test

import (
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/policy"
	"github.com/leatstream/leat/sc/store"
)

func TestRegisterRefusesAWrongIdentity(t *testing.T) { // S7
	w := newWorld(t, 0)
	must(t, w.register(spu(1, 5)))
	for _, c := range []struct {
		node   *leatv1.Node
		reason wire.Reason
		text   string
	}{
		{&leatv1.Node{Id: 1, FolderId: "new", Incarnation: 6}, wire.WrongIdentity, "wiped or swapped"},
		{&leatv1.Node{Id: 2, FolderId: "folder1", Incarnation: 6}, wire.WrongIdentity, "has the data folder of node 1"},
		{spu(1, 4), wire.WrongIdentity, "out-of-date copy"},
		{&leatv1.Node{Id: 1, FolderId: "folder1", Incarnation: 5, Address: "elsewhere"}, wire.WrongIdentity, "out-of-date copy"},
		{spu(1, 7), wire.WrongIdentity, "the controller's files are an out-of-date copy"},
		{nil, wire.Invalid, "needs an ID"},
		{&leatv1.Node{Id: 2, FolderId: strings.Repeat("x", 5000)}, wire.Invalid, "more than 4096 bytes"},
	} {
		wantRefusal(t, w.register(c.node), c.reason, c.text)
	}
	_, err := policy.Register(w.View().Begin(), "c", &leatv1.RegisterRequest{ClusterId: "d", Node: spu(1, 6)})
	wantRefusal(t, err, wire.WrongIdentity, `belongs to cluster "d", and this is cluster "c"`)
	want := spu(1, 5)
	want.State = leatv1.NodeState_NODE_STATE_ONLINE
	equal(t, policy.Nodes(w.View()), []*leatv1.Node{want})
}

// epochs counts the partitions of some topics by their leader and its epoch.
func (w *world) epochs(topics ...string) map[[2]int32]int {
	counts := map[[2]int32]int{}
	for _, topic := range topics {
		for _, p := range w.partitions(topic) {
			counts[[2]int32{p.GetLeader(), p.GetLeaderEpoch()}]++
		}
	}
	return counts
}

func TestRestartedNodeLeadsInANewEpoch(t *testing.T) { // R11
	w := newWorld(t, 2)
	w.createTopic("shared", 5000, 2)
	w.createTopic("lone", 2, 1)
	must(t, w.register(spu(1, 2)))
	equal(t, w.epochs("shared"), map[[2]int32]int{{2, 1}: 2500, {2, 2}: 2500})
	equal(t, w.epochs("lone"), map[[2]int32]int{{1, 2}: 1, {2, 1}: 1})
	equal(t, w.partitions("shared")[0].GetInSync(), ids{1, 2})

	revision := w.View().Revision()
	must(t, w.register(spu(1, 2)))
	equal(t, w.View().Revision(), revision)
}

func TestNextIncarnationRedoesAnInterruptedRegistration(t *testing.T) { // R11
	w := newWorld(t, 1)
	w.createTopic("a", policy.MaxBatch+10, 1)
	recorded, err := w.registerStep("c", spu(1, 2))
	must(t, err)
	equal(t, recorded, nil)
	equal(t, w.node(1).GetState(), leatv1.NodeState_NODE_STATE_STARTING)

	must(t, w.register(spu(1, 3)))
	equal(t, w.epochs("a"), map[[2]int32]int{{1, 3}: policy.MaxBatch, {1, 2}: 10})
	equal(t, w.count("renewal"), 0)
}

func TestStoppedNodeLeadsAgainOnceRegistered(t *testing.T) { // R11
	w := newWorld(t, 1)
	w.createTopic("t", 1, 1)
	w.leave(1)
	w.tend()
	w.want("t", "replicas [1] in sync [1] leader 0 epoch 1")
	w.setOnline(1, true)
	equal(t, w.node(1).GetState(), leatv1.NodeState_NODE_STATE_STOPPED)
	must(t, w.restart(1))
	w.want("t", "replicas [1] in sync [1] leader 1 epoch 2")
}

func TestLateVerdictsOnAnOldIncarnationAreIgnored(t *testing.T) { // C3
	w := newWorld(t, 1)
	must(t, w.restart(1))
	revision := w.View().Revision()
	w.apply(func(txn *store.Txn) { policy.SetOnline(txn, 1, 1, false) })
	w.apply(func(txn *store.Txn) { policy.Leave(txn, 1, 1) })
	w.apply(func(txn *store.Txn) { policy.Leave(txn, 7, 0) })
	equal(t, w.View().Revision(), revision)
}

func TestEmptyNodeIsGivenAnID(t *testing.T) { // C2
	w := newWorld(t, 4)
	w.createTopic("t", 1, 3)
	must(t, w.remove(4))
	for _, id := range (ids{1, 2}) {
		w.setOnline(id, false)
		must(t, w.replace("", id))
	}
	controller := &leatv1.Node{FolderId: "sc", Roles: []leatv1.Role{leatv1.Role_ROLE_SC}}
	for _, c := range []struct {
		node        *leatv1.Node
		id          int32
		incarnation int64
	}{
		{controller, 5, 1},
		{&leatv1.Node{FolderId: "a", Address: "node2", Roles: spuRole}, 2, 2},
		{&leatv1.Node{FolderId: "b", Roles: spuRole}, 1, 2},
		{&leatv1.Node{FolderId: "c", Roles: spuRole}, 6, 1},
		{&leatv1.Node{FolderId: "d", Id: 4}, 4, 2}, // R6
	} {
		c.node.StartId, c.node.Incarnation = "first", 1
		recorded, err := w.join("", c.node)
		must(t, err)
		equal(t, [2]int64{int64(recorded.GetId()), recorded.GetIncarnation()}, [2]int64{int64(c.id), c.incarnation})

		revision := w.View().Revision()
		again, err := w.join("", c.node)
		must(t, err)
		equal(t, again, recorded)
		equal(t, w.View().Revision(), revision)
	}
}

func TestWipedNodeLeavesItsSetsUnlessItIsTheLast(t *testing.T) { // S7, R7
	w := newWorld(t, 3)
	w.createTopic("t", 1, 3)
	wantRefusal(t, w.wipe(1), wire.Unavailable, "node 1 is still online")
	w.fail(3)
	w.fail(2)
	w.fail(1)
	w.want("t", "replicas [1 2 3] in sync [1 2] leader 0 epoch 1")

	must(t, w.wipe(1))
	must(t, w.restart(3))
	w.tend()
	w.want("t", "replicas [1 2 3] in sync [2] leader 0 epoch 1")
	equal(t, w.node(1).GetIncarnation(), 2)
	wantRefusal(t, w.register(spu(1, 3)), wire.WrongIdentity, "given up when node 1 was removed or replaced")

	wantRefusal(t, w.wipe(2), wire.WrongIdentity, "partition t/0: restore that folder, or give up its records with `leat node replace 2`")
	must(t, w.restart(2))
	w.want("t", "replicas [1 2 3] in sync [2] leader 2 epoch 2")
}

func TestInterruptedRegistrationRemembersAnEmptyFolder(t *testing.T) { // S7
	w := newWorld(t, 2)
	w.createTopic("t", policy.MaxBatch+2, 2)
	w.setOnline(1, false)
	recorded, err := w.registerStep("", &leatv1.Node{Id: 1, FolderId: "new", Roles: spuRole})
	must(t, err)
	equal(t, recorded, nil)
	must(t, w.restart(1))
	equal(t, w.partitions("t")[policy.MaxBatch+1].GetInSync(), ids{2})
}

func TestReplaceNode(t *testing.T) { // R7, C2
	w := newWorld(t, 2)
	w.createTopic("lone", 1, 1)
	w.createTopic("gone", 1, 2)
	must(t, w.deleteTopic("", "gone"))
	wantRefusal(t, w.replace("r", 1), wire.Invalid, "node 1 is online")
	wantRefusal(t, w.replace("r", 9), wire.Invalid, "node 9 is not in the cluster")
	w.fail(1)
	must(t, w.replace("r", 1))
	must(t, w.replace("", 1))
	w.setOnline(1, true)
	equal(t, w.node(1).GetState(), leatv1.NodeState_NODE_STATE_VACANT)
	equal(t, w.node(1).GetFolderId(), "")
	equal(t, w.count("tombstone"), 1)
	wantRefusal(t, w.register(spu(1, 2)), wire.WrongIdentity, "start with an empty one")
	wantRefusal(t, w.ask(1, "lone", withdraw, 0), wire.WrongIdentity, "removed, replaced or started again")
	_, err := w.join("", &leatv1.Node{Id: 1, FolderId: "sc"})
	wantRefusal(t, err, wire.Invalid, "has to be an SPU")

	must(t, w.wipe(1))
	w.tend()
	w.want("lone", "replicas [1] in sync [] leader 0 epoch 1")
	w.fail(1)
	must(t, w.replace("r", 1)) // a late retry spares the newcomer
	equal(t, w.node(1).GetState(), leatv1.NodeState_NODE_STATE_OFFLINE)
}

func TestRemoveNode(t *testing.T) {
	w := newWorld(t, 3)
	must(t, w.register(&leatv1.Node{Id: 9, FolderId: "sc", Roles: []leatv1.Role{leatv1.Role_ROLE_SC}}))
	wantRefusal(t, w.remove(9), wire.Invalid, "node 9 is the last controller")
	w.createTopic("t", 1, 2)
	w.createTopic("gone", 3, 1)
	must(t, w.deleteTopic("", "gone"))
	wantRefusal(t, w.remove(1), wire.Invalid, "node 1 still holds 1 replica: run `leat node drain 1`")
	must(t, w.drain(1, false))
	w.catchUp()
	w.want("t", "replicas [3 2] in sync [3 2] leader 3 epoch 2 evicted [1]")

	must(t, w.remove(1))
	w.want("t", "replicas [3 2] in sync [3 2] leader 3 epoch 2")
	equal(t, w.count("tombstone"), 2)
	must(t, policy.CheckRegistered(w.View(), 1))
	wantRefusal(t, w.register(spu(1, 2)), wire.WrongIdentity, "given up when node 1 was removed")
	wantRefusal(t, w.remove(1), wire.Invalid, "not in the cluster")
}
