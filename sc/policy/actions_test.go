package policy_test

import (
	"fmt"
	"slices"

	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/policy"
	"github.com/leatstream/leat/sc/store"
)

// What nodes, operators and the controller's own loop do to a world. A call that
// names a topic concerns its first partition.

type ids = []int32

const (
	admit    = leatv1.ChangeKind_CHANGE_KIND_ADMIT
	drop     = leatv1.ChangeKind_CHANGE_KIND_DROP
	yield    = leatv1.ChangeKind_CHANGE_KIND_YIELD
	stepDown = leatv1.ChangeKind_CHANGE_KIND_STEP_DOWN
	withdraw = leatv1.ChangeKind_CHANGE_KIND_WITHDRAW
	release  = leatv1.ChangeKind_CHANGE_KIND_RELEASE
)

func (w *world) apply(decide func(*store.Txn)) {
	w.t.Helper()
	must(w.t, w.do(func(txn *store.Txn) error { decide(txn); return nil }))
}

func (w *world) node(id int32) *leatv1.Node {
	for _, node := range policy.Nodes(w.View()) {
		if node.GetId() == id {
			return node
		}
	}
	return nil
}

func (w *world) all() (all []*leatv1.Partition) {
	return store.Kind[*leatv1.Partition]("partition").List(w.View(), "")
}

func (w *world) want(topic, want string) {
	w.t.Helper()
	p := w.partitions(topic)[0]
	got := fmt.Sprint("replicas ", p.GetReplicas(), " in sync ", p.GetInSync(), " leader ", p.GetLeader(), " epoch ", p.GetLeaderEpoch())
	if len(p.GetTarget()) > 0 {
		got += fmt.Sprint(" target ", p.GetTarget())
	}
	if len(p.GetEvicted()) > 0 {
		got += fmt.Sprint(" evicted ", p.GetEvicted())
	}
	equal(w.t, got, want)
}

func (w *world) pass(chores policy.Chores) {
	w.t.Helper()
	for from, first := "", true; first || from != ""; first = false {
		w.apply(func(txn *store.Txn) { from = policy.Tend(txn, from, chores) })
	}
}

func (w *world) tend()    { w.pass(policy.Chores{}) }
func (w *world) balance() { w.pass(policy.Chores{Balance: true}) }

func (w *world) setOnline(id int32, online bool) {
	w.apply(func(txn *store.Txn) { policy.SetOnline(txn, id, w.node(id).GetIncarnation(), online) })
}

func (w *world) fail(id int32) {
	w.setOnline(id, false)
	w.tend()
}

func (w *world) leave(id int32) {
	w.apply(func(txn *store.Txn) { policy.Leave(txn, id, w.node(id).GetIncarnation()) })
}

func (w *world) restart(id int32) error {
	known := w.node(id)
	return w.register(&leatv1.Node{Id: id, FolderId: known.GetFolderId(), Incarnation: known.GetIncarnation() + 1, Roles: spuRole})
}

func (w *world) wipe(id int32) error {
	_, err := w.join("", &leatv1.Node{Id: id, FolderId: fmt.Sprint("empty", w.View().Revision()), Incarnation: 1, Roles: spuRole})
	return err
}

func (w *world) change(p *leatv1.Partition, kind leatv1.ChangeKind, other int32) *leatv1.PartitionChange {
	return &leatv1.PartitionChange{
		TopicId: p.GetTopicId(), Partition: p.GetIndex(), Version: p.GetVersion(),
		Kind: kind, NodeId: other, Incarnation: w.node(other).GetIncarnation(),
	}
}

func (w *world) send(sender int32, changes ...*leatv1.PartitionChange) error {
	req := &leatv1.ChangePartitionsRequest{NodeId: sender, Incarnation: w.node(sender).GetIncarnation(), Changes: changes}
	return w.do(func(txn *store.Txn) error { return policy.ChangePartitions(txn, req) })
}

func (w *world) ask(sender int32, topic string, kind leatv1.ChangeKind, other int32) error {
	return w.send(sender, w.change(w.partitions(topic)[0], kind, other))
}

// catchUp has leaders admit every replica that is online, until no move can go further.
func (w *world) catchUp() {
	w.t.Helper()
	for revision := uint64(0); revision != w.View().Revision(); {
		revision = w.View().Revision()
		w.tend()
		nodes := policy.Nodes(w.View())
		admissions := map[int32][]*leatv1.PartitionChange{}
		for _, p := range w.all() {
			for _, node := range nodes {
				id := node.GetId()
				if node.GetState() == leatv1.NodeState_NODE_STATE_ONLINE && slices.Contains(p.GetReplicas(), id) && !slices.Contains(p.GetInSync(), id) {
					admissions[p.GetLeader()] = append(admissions[p.GetLeader()], w.change(p, admit, id))
				}
			}
		}
		for _, leader := range nodes {
			for changes := range slices.Chunk(admissions[leader.GetId()], policy.MaxBatch) {
				must(w.t, w.send(leader.GetId(), changes...))
			}
		}
	}
}

func (w *world) move(topic string, to ...int32) error {
	return w.do(func(txn *store.Txn) error {
		return policy.MovePartition(txn, &leatv1.MovePartitionRequest{Topic: topic, To: to})
	})
}

func (w *world) elect(req *leatv1.ElectLeaderRequest) (p *leatv1.Partition, err error) {
	err = w.do(func(txn *store.Txn) (err error) {
		p, err = policy.ElectLeader(txn, req)
		return err
	})
	return p, err
}

func (w *world) rebalance() (total int64) {
	w.t.Helper()
	for changed := int64(-1); changed != 0; total += changed {
		w.apply(func(txn *store.Txn) { changed = policy.Rebalance(txn) })
	}
	return total
}

func (w *world) drain(id int32, cancel bool) error {
	return w.do(func(txn *store.Txn) error {
		return policy.DrainNode(txn, &leatv1.DrainNodeRequest{NodeId: id, Cancel: cancel})
	})
}

func (w *world) remove(id int32) error {
	return w.do(func(txn *store.Txn) error { return policy.RemoveNode(txn, &leatv1.RemoveNodeRequest{NodeId: id}) })
}

func (w *world) replace(requestID string, id int32) (err error) {
	for done := false; !done && err == nil; {
		err = w.do(func(txn *store.Txn) (err error) {
			done, err = policy.ReplaceNode(txn, &leatv1.ReplaceNodeRequest{RequestId: requestID, NodeId: id})
			return err
		})
	}
	return err
}

// loads returns how many partitions each node holds and leads, by ID.
func (w *world) loads() (replicas, leaders []int64) {
	for _, status := range policy.NodeStatuses(w.View()) {
		replicas, leaders = append(replicas, status.GetReplicas()), append(leaders, status.GetLeaders())
	}
	return replicas, leaders
}

func (w *world) wantLoads(replicas, leaders []int64) {
	w.t.Helper()
	gotReplicas, gotLeaders := w.loads()
	equal(w.t, [][]int64{gotReplicas, gotLeaders}, [][]int64{replicas, leaders})
}
