package policy_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/policy"
	"github.com/leatstream/leat/sc/store"
)

func TestMove(t *testing.T) {
	w := replicated(t, 5)
	must(t, w.move("t", 4, 5, 3))
	must(t, w.ask(1, "t", admit, 4))
	w.balance()
	w.want("t", "replicas [1 2 3 4 5] in sync [1 2 3 4] leader 1 epoch 1 target [4 5 3]")
	w.catchUp()
	w.want("t", "replicas [4 5 3] in sync [4 5 3] leader 4 epoch 2 evicted [1 2]")
	must(t, w.ask(1, "t", release, 0))
	w.want("t", "replicas [4 5 3] in sync [4 5 3] leader 4 epoch 2 evicted [2]")
	must(t, w.deleteTopic("", "t"))
	equal(t, w.count("tombstone"), 4)
}

func TestMoveIsReplacedAndCancelled(t *testing.T) { // C2
	w := replicated(t, 6)
	first := func(txn *store.Txn) error {
		return policy.MovePartition(txn, &leatv1.MovePartitionRequest{RequestId: "r", Topic: "t", To: ids{4, 5, 3}})
	}
	must(t, w.do(first))
	must(t, w.ask(1, "t", admit, 4))
	must(t, w.ask(1, "t", yield, 4))
	must(t, w.move("t", 6, 2, 3))
	must(t, w.do(first))
	w.want("t", "replicas [1 2 3 6 4] in sync [1 2 3 4] leader 4 epoch 2 target [6 2 3] evicted [5]")

	w.fail(3)
	must(t, w.move("t", 1, 2, 3))
	w.want("t", "replicas [1 2 3] in sync [1 2] leader 1 epoch 3 evicted [4 5 6]")
}

func TestCancelledMoveKeepsWhatTheSetCannotSpare(t *testing.T) { // R4
	w := replicated(t, 5)
	must(t, w.move("t", 1, 4, 5))
	must(t, w.ask(1, "t", admit, 4))
	w.fail(2)
	w.fail(3)
	must(t, w.move("t", 1, 2, 3))
	w.want("t", "replicas [1 2 3 4] in sync [1 4] leader 1 epoch 1 target [1 2 3] evicted [5]")
}

func TestMoveFinishesWithItsSourceDead(t *testing.T) {
	w := newWorld(t, 3)
	w.createTopic("t", 1, 2)
	w.fail(1)
	must(t, w.move("t", 2, 3))
	w.catchUp()
	w.want("t", "replicas [2 3] in sync [2 3] leader 2 epoch 2 evicted [1]")
}

func TestMoveIsRefusedInWords(t *testing.T) {
	w := replicated(t, 5)
	must(t, w.register(&leatv1.Node{Id: 6, FolderId: "sc"}))
	must(t, w.drain(4, false))
	w.fail(5)
	for text, to := range map[string]ids{
		"name as many nodes as its topic has replicas (3), not 2": {1, 2},
		"node 2 is named twice":                                   {1, 2, 2},
		"node 4 is draining":                                      {1, 2, 4},
		"node 5 is not online":                                    {1, 2, 5},
		"node 6 is not an SPU":                                    {1, 2, 6},
		"node 0 is not in the cluster":                            {1, 2, 0},
	} {
		wantRefusal(t, w.move("t", to...), wire.Invalid, "partition t/0 cannot be moved: "+text)
	}
	wantRefusal(t, w.move("u", 1), wire.TopicNotFound, `"u"`)
	err := policy.MovePartition(w.View().Begin(), &leatv1.MovePartitionRequest{Topic: "t", Partition: -1})
	wantRefusal(t, err, wire.Invalid, `topic "t" has no partition -1: use 0 to 0`)
}

func TestDrain(t *testing.T) {
	w := newWorld(t, 3)
	w.createTopic("t", 12, 3)
	wantRefusal(t, w.drain(1, false), wire.Invalid, "topic \"t\": add a node first or, if this one is dead, use `leat node replace 1`")
	must(t, w.register(spu(4, 1)))
	must(t, w.register(spu(5, 1)))
	must(t, w.drain(1, false))
	w.tend()
	w.wantLoads([]int64{12, 12, 12, 6, 6}, []int64{4, 4, 4, 0, 0})
	must(t, w.drain(1, true))
	w.wantLoads([]int64{12, 12, 12, 0, 0}, []int64{4, 4, 4, 0, 0})

	must(t, w.drain(1, false))
	must(t, w.restart(1))
	w.createTopic("u", 4, 1)
	w.catchUp()
	replicas, _ := w.loads()
	equal(t, replicas, []int64{0, 13, 13, 7, 7})
}

func TestRebalanceFillsANewNodeWithTheFewestMoves(t *testing.T) {
	w := newWorld(t, 3)
	w.createTopic("a", 12, 3)
	w.createTopic("b", 12, 3)
	equal(t, w.rebalance(), 0)
	must(t, w.register(spu(4, 1)))
	equal(t, w.rebalance(), 18)
	w.catchUp()
	w.balance()
	w.wantLoads([]int64{18, 18, 18, 18}, []int64{6, 6, 6, 6})
	moved := slices.DeleteFunc(w.partitions("a"), func(p *leatv1.Partition) bool { return len(p.GetEvicted()) == 0 })
	if len(moved) < 7 || len(moved) > 11 {
		t.Fatalf("one of two equal topics had %d of the 18 moves", len(moved))
	}
}

func TestRebalanceEvensOutAnyPlacement(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		spus := 2 + random.Int32N(5)
		w := newWorld(t, spus)
		for i := range random.IntN(16) {
			replicas := 1 + random.Int32N(min(3, spus))
			name := w.createTopic(fmt.Sprint("t", i), 1, replicas).GetName()
			must(t, w.move(name, pick(random, replicas, replicas+random.Int32N(spus-replicas+1))...))
		}
		w.rebalance()
		w.catchUp()
		w.balance()
		if leaders, replicas := spread(w.all(), spus); leaders > 1 || replicas > 1 || w.rebalance() != 0 {
			t.Fatalf("seed %d: leaders differ by %d and replicas by %d", seed, leaders, replicas)
		}
	}
}

func TestRebalanceTradesReplicasWhenLeadersCannotBePassed(t *testing.T) {
	w := newWorld(t, 4)
	for i, to := range []ids{{1}, {1}, {1}, {2, 3, 4}, {3, 4, 2}, {4, 2, 3}} {
		must(t, w.move(w.createTopic(fmt.Sprint("t", i), 1, int32(len(to))).GetName(), to...))
	}
	equal(t, w.rebalance(), 2)
	w.catchUp()
	w.balance()
	w.wantLoads([]int64{3, 3, 3, 3}, []int64{2, 2, 1, 1})
}

// pick returns some of the IDs from 1 to highest.
func pick(random *rand.Rand, count, highest int32) (picked ids) {
	for _, index := range random.Perm(int(highest))[:count] {
		picked = append(picked, int32(index+1))
	}
	return picked
}
