package policy_test

import (
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/policy"
)

const walkNodes = 5

// A walk is a world under random operations, checked after each.
type walk struct {
	*world
	random       *rand.Rand
	incarnations map[int32]int64
	mayBreach    bool // the last operation may take a set below min-in-sync
	forced       bool // it may make a leader of a replica that was out of sync
}

func TestRandomOperationsKeepTheInvariants(t *testing.T) { // R4, R6, R7, R11
	for seed := range uint64(20) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			end := takeWalk(t, seed)
			if seed < 2 {
				equal(t, takeWalk(t, seed), end)
			}
		})
	}
}

func TestTendingIsDueWheneverItWouldChangeSomething(t *testing.T) {
	for seed := range uint64(20) {
		w := newWalk(t, seed)
		next, stop := iter.Pull(w.Watch(t.Context()))
		t.Cleanup(stop)
		for seen, steps := uint64(0), 0; steps < 250; steps++ {
			_ = w.step(w.all()) // a refusal changes nothing
			for seen < w.View().Revision() {
				change, _ := next()
				seen = change.View.Revision()
				w.tend()
				w.require(policy.TendingDue(change) || w.View().Revision() == seen, "tending is due", seed, change.Keys)
			}
		}
	}
}

func TestANewTopicLeavesNothingToTend(t *testing.T) {
	w := newWorld(t, 3)
	next, stop := iter.Pull(w.Watch(t.Context()))
	defer stop()
	next()
	w.createTopic("t", 4, 3)
	change, _ := next()
	equal(t, policy.TendingDue(change), false)
}

func TestAChangeToATopicHasOnlyItsOwnOrphans(t *testing.T) {
	r := newReader(t, 1)
	other := r.reader("c", r.createTopic("other", 1, 1))
	must(t, errors.Join(r.enter("a", &joining{}), other.enter("a", &joining{}), r.deleteTopic("", "other")))
	next, stop := iter.Pull(r.Watch(t.Context()))
	defer stop()
	orphans := func() []string { change, _ := next(); return policy.Orphans(change) }
	equal(t, orphans(), []string{fmt.Sprintf("%016x", other.ref.GetTopicId())})
	r.createTopic("new", 1, 1)
	equal(t, len(orphans()), 0)
	must(t, r.deleteTopic("", "t"))
	equal(t, orphans(), []string{fmt.Sprintf("%016x", r.ref.GetTopicId())})
}

func newWalk(t *testing.T, seed uint64) *walk {
	return &walk{world: newWorld(t, walkNodes), random: rand.New(rand.NewPCG(seed, 0)), incarnations: map[int32]int64{}}
}

func takeWalk(t *testing.T, seed uint64) []*leatv1.Partition {
	w := newWalk(t, seed)
	for range 250 {
		before := w.all()
		w.mayBreach, w.forced = false, false
		var refusal *wire.Error
		if err := w.step(before); err != nil && !errors.As(err, &refusal) {
			t.Fatal(err)
		}
		w.check(before, w.all())
	}
	return w.all()
}

func (w *walk) step(all []*leatv1.Partition) (err error) {
	id, topic := 1+w.random.Int32N(walkNodes), fmt.Sprint("t", w.random.IntN(3))
	switch roll := w.random.IntN(100); {
	case roll < 1:
		err = w.addPartitions("", topic, 1)
	case roll < 3:
		err = w.alter("", topic, &settings{Replicas: 1 + w.random.Int32N(4), MinInSync: w.random.Int32N(3)})
	case roll < 8:
		replicas := 1 + w.random.Int32N(3)
		config := &leatv1.TopicConfig{Partitions: 1 + w.random.Int32N(3), Replicas: replicas, MinInSync: w.random.Int32N(replicas + 1)}
		_, err = w.create(&leatv1.CreateTopicRequest{Name: topic, Config: config})
	case roll < 9:
		err = w.deleteTopic("", topic)
	case roll < 24:
		w.setOnline(id, roll > 15)
	case roll < 26:
		w.leave(id)
	case roll < 33:
		err = w.restart(id)
	case roll < 38:
		w.mayBreach, err = true, w.wipe(id)
	case roll < 40:
		w.mayBreach, err = true, w.replace("", id)
	case roll < 43:
		err = w.remove(id)
	case roll < 48:
		err = w.drain(id, roll > 44)
	case roll < 60:
		err = w.move(topic, pick(w.random, 1+w.random.Int32N(3), walkNodes)...)
	case roll < 62:
		w.rebalance()
	case roll < 65:
		w.mayBreach, w.forced = roll > 62, roll > 62
		_, err = w.elect(&leatv1.ElectLeaderRequest{Topic: topic, Force: w.forced})
	case roll < 75:
		w.checkTend(policy.Chores{Balance: roll > 70})
	case len(all) > 0:
		p := all[w.random.IntN(len(all))]
		kind := []leatv1.ChangeKind{admit, admit, admit, admit, drop, yield, stepDown, withdraw, release}[w.random.IntN(9)]
		sender, other := p.GetLeader(), p.GetReplicas()[w.random.IntN(len(p.GetReplicas()))]
		if kind == release || roll < 80 {
			sender = id
		}
		w.mayBreach, err = kind == withdraw, w.send(sender, w.change(p, kind, other))
	}
	return err
}

func (w *walk) online(id int32) bool {
	return w.node(id).GetState() == leatv1.NodeState_NODE_STATE_ONLINE
}

func (w *walk) checkTend(chores policy.Chores) {
	w.pass(chores)
	revision := w.View().Revision()
	w.pass(chores)
	w.require(w.View().Revision() == revision, "one pass reaches a fixed point")
	for _, p := range w.all() {
		w.require(w.online(p.GetLeader()) || p.GetLeader() == 0 && !slices.ContainsFunc(p.GetInSync(), w.online), "it is led if it can be", p)
	}
}

func (w *walk) check(before, after []*leatv1.Partition) {
	configs := map[uint64]*leatv1.TopicConfig{}
	for _, topic := range policy.Topics(w.View()) {
		configs[topic.GetId()] = topic.GetConfig()
	}
	held, led, hasData := map[int32]int64{}, map[int32]int64{}, ids{}
	statuses := policy.NodeStatuses(w.View())
	for _, status := range statuses {
		if status.GetNode().GetState() != leatv1.NodeState_NODE_STATE_VACANT {
			hasData = append(hasData, status.GetNode().GetId())
		}
	}
	for _, p := range after {
		config := configs[p.GetTopicId()]
		w.checkShape(p, int(config.GetReplicas()))
		w.require(subset(p.GetInSync(), hasData) && subset(p.GetEvicted(), hasData), "lost copies are forgotten", p)
		for _, old := range before {
			if old.GetTopicId() == p.GetTopicId() && old.GetIndex() == p.GetIndex() && !proto.Equal(old, p) {
				w.checkChange(old, p, int(config.GetMinInSync()))
			}
		}
		led[p.GetLeader()]++
		for _, id := range p.GetReplicas() {
			held[id]++
		}
	}
	for _, status := range statuses {
		id, incarnation := status.GetNode().GetId(), status.GetNode().GetIncarnation()
		w.require(status.GetReplicas() == held[id] && status.GetLeaders() == led[id], "loads equal a recount", status)
		w.require(incarnation >= w.incarnations[id], "incarnations only rise", status)
		w.incarnations[id] = incarnation
		delete(held, id)
	}
	w.require(len(held) == 0, "replicas are on nodes of the cluster", held)
}

func (w *walk) checkShape(p *leatv1.Partition, replicas int) {
	holders := slices.Sorted(slices.Values(slices.Concat(p.GetReplicas(), p.GetEvicted())))
	w.require(len(slices.Compact(holders)) == len(holders), "no node is named twice", p)
	w.require(p.GetLeader() == 0 || slices.Contains(p.GetInSync(), p.GetLeader()), "the leader is in sync", p)
	w.require(subset(p.GetInSync(), p.GetReplicas()) && subset(p.GetTarget(), p.GetReplicas()), "all are replicas", p)
	w.require(len(p.GetTarget()) == replicas || len(p.GetTarget()) == 0 && len(p.GetReplicas()) == replicas, "it has its replicas", p)
}

func (w *walk) checkChange(old, p *leatv1.Partition, minInSync int) {
	w.require(p.GetVersion() > old.GetVersion() && p.GetLeaderEpoch() >= old.GetLeaderEpoch(), "versions and epochs rise", old, p)
	w.require(w.mayBreach || len(p.GetInSync()) >= min(minInSync, len(old.GetInSync())), "the set keeps its floor", old, p)
	if leader := p.GetLeader(); leader != 0 && leader != old.GetLeader() {
		w.require(p.GetLeaderEpoch() > old.GetLeaderEpoch() && w.online(leader), "a new leader is online and has a new epoch", old, p)
		w.require(w.forced || slices.Contains(old.GetInSync(), leader), "a new leader was in sync", old, p)
	}
}

func (w *walk) require(holds bool, rule string, evidence ...any) {
	if !holds {
		w.t.Fatalf("broken: %s\n%v", rule, evidence)
	}
}

func subset(some, all ids) bool {
	return !slices.ContainsFunc(some, func(id int32) bool { return !slices.Contains(all, id) })
}
