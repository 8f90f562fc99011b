package policy_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/policy"
	"github.com/leatstream/leat/sc/store"
)

// laterStart is an incarnation that the recovered metadata has not seen, nor the few before it.
const laterStart = 9

func rejoiner(id int32) *leatv1.Node {
	node := spu(id, laterStart)
	node.Rejoining = true
	return node
}

func (w *world) rejoin(node *leatv1.Node, logs ...*leatv1.HeldLog) (unused []*leatv1.HeldLog) {
	w.t.Helper()
	recorded, err := w.join("c", node)
	must(w.t, err)
	req := &leatv1.ReportLogsRequest{NodeId: recorded.GetId(), Incarnation: recorded.GetIncarnation(), Logs: logs, Last: true}
	for done := false; !done; {
		must(w.t, w.do(func(txn *store.Txn) (err error) {
			var more []*leatv1.HeldLog
			req.Logs, more, done, err = policy.ReportLogs(txn, req)
			unused = append(unused, more...)
			return err
		}))
	}
	w.tendAll()
	return unused
}

func (w *world) tendAll() {
	w.t.Helper()
	for from, first := "", true; first || from != ""; first = false {
		must(w.t, w.do(func(txn *store.Txn) error {
			from = policy.Tend(txn, from, policy.Chores{})
			return nil
		}))
	}
}

func (w *world) abandon(ids ...int32) {
	w.t.Helper()
	for _, id := range ids {
		for done := false; !done; {
			must(w.t, w.do(func(txn *store.Txn) (err error) {
				done, err = policy.ReplaceNode(txn, &leatv1.ReplaceNodeRequest{NodeId: id})
				return err
			}))
		}
	}
	w.tendAll()
}

// recoveredWorld has five SPUs, and a partition that was last known to be on nodes 1 to 3,
// led by node 1 in epoch 4, with node 3 out of sync.
func recoveredWorld(t *testing.T) (w *world, log func(epoch int32, end int64) *leatv1.HeldLog) {
	w = newWorld(t, 5)
	topic, err := w.create(&leatv1.CreateTopicRequest{Name: "t", Placements: []*leatv1.Placement{{Replicas: []int32{1, 2, 3}}}})
	must(t, err)
	p := w.partitions("t")[0]
	p.InSync, p.LeaderEpoch, p.Evicted = []int32{1, 2}, 4, []int32{4}
	must(t, w.do(func(txn *store.Txn) error {
		store.Kind[*leatv1.Partition]("partition").Put(txn, fmt.Sprintf("%016x/000000", topic.GetId()), p)
		return nil
	}))
	must(t, policy.Recover(w.State))
	return w, func(epoch int32, end int64) *leatv1.HeldLog {
		return &leatv1.HeldLog{TopicId: topic.GetId(), LastEpoch: epoch, End: end}
	}
}

func standing(p *leatv1.Partition) string {
	return fmt.Sprintf("on %v, in sync %v, evicted %v", p.GetReplicas(), p.GetInSync(), p.GetEvicted())
}

func TestARecoveryGoesOnFromTheLongestLog(t *testing.T) {
	type tail struct {
		epoch int32
		end   int64
	}
	none := tail{-1, 0}
	for name, c := range map[string]struct {
		survivors map[int32]tail
		want      string
	}{
		"the set was right":                  {map[int32]tail{1: {4, 9}, 2: {4, 9}, 3: {4, 5}}, "on [1 2 3], in sync [1 2], evicted []"},
		"one of the set has fallen behind":   {map[int32]tail{1: {4, 5}, 2: {4, 9}}, "on [1 2 3], in sync [2], evicted []"},
		"the one outside has caught up":      {map[int32]tail{1: {4, 5}, 3: {4, 9}}, "on [1 2 3], in sync [3], evicted []"},
		"a later epoch beats a longer log":   {map[int32]tail{1: {4, 90}, 3: {6, 9}}, "on [1 2 3], in sync [3], evicted []"},
		"a deposed leader's tail is no use":  {map[int32]tail{1: {2, 9}, 3: {3, 12}}, "on [1 2 3], in sync [1], evicted []"},
		"it has moved to an evicted node":    {map[int32]tail{1: none, 4: {2, 9}, 5: {2, 7}}, "on [4 1 2], in sync [4], evicted [5]"},
		"it has never had a record":          {map[int32]tail{2: none, 3: none}, "on [1 2 3], in sync [2 3], evicted []"},
		"only the one outside is left":       {map[int32]tail{3: {4, 5}}, "on [1 2 3], in sync [], evicted []"},
		"the one outside has been led since": {map[int32]tail{3: {5, 9}}, "on [1 2 3], in sync [3], evicted []"},
		"no copy is left":                    {map[int32]tail{}, "on [1 2 3], in sync [], evicted []"},
	} {
		t.Run(name, func(t *testing.T) {
			w, log := recoveredWorld(t)
			before := w.partitions("t")[0]
			var lost []int32
			for id := int32(1); id <= 5; id++ {
				if tail, survives := c.survivors[id]; survives {
					w.rejoin(rejoiner(id), log(tail.epoch, tail.end))
				} else {
					lost = append(lost, id)
				}
				if p := w.partitions("t")[0]; p.GetLeader() != 0 || len(p.GetEvicted()) > 0 {
					t.Fatalf("before every node is accounted for, it is {%v}", p)
				}
			}
			w.abandon(lost...)
			p := w.partitions("t")[0]
			equal(t, standing(p), c.want)
			equal(t, slices.Contains(p.GetInSync(), p.GetLeader()), len(p.GetInSync()) > 0)
			if p.GetLeaderEpoch() < 1_000_000 || before.GetVersion() < 1<<40 {
				t.Fatalf("its epoch or version could repeat: {%v}", p)
			}
		})
	}
}

func TestARecoverySaysWhatItWaitsForUntilItIsForced(t *testing.T) {
	w, log := recoveredWorld(t)
	w.rejoin(rejoiner(2), log(4, 5))
	w.rejoin(rejoiner(3), log(4, 9))
	problem := policy.Health(w.View(), everyTopic).GetProblems()[0]
	equal(t, strings.HasPrefix(problem, "partition t/0 has no leader until the recovery has heard from nodes 1, 4 and 5"), true)
	_, err := w.join("", &leatv1.Node{Id: 1, FolderId: "empty", Roles: spuRole})
	wantRefusal(t, err, wire.Unavailable, "leat node replace 1")

	elect := func(force bool) error {
		return w.do(func(txn *store.Txn) error {
			_, err := policy.ElectLeader(txn, &leatv1.ElectLeaderRequest{Topic: "t", Force: force})
			return err
		})
	}
	wantRefusal(t, elect(false), wire.Invalid, "is being recovered")
	must(t, elect(true))
	equal(t, w.partitions("t")[0].GetLeader(), 3)
	equal(t, w.rejoin(rejoiner(5), log(4, 20)), []*leatv1.HeldLog{log(4, 20)})
	equal(t, standing(w.partitions("t")[0]), "on [1 2 3], in sync [3], evicted []")
}

func TestARecoveryTakesInNodesThatItsMetadataHasMissed(t *testing.T) {
	w, log := recoveredWorld(t)
	refilled := rejoiner(1)
	refilled.FolderId = "refilled"
	w.rejoin(refilled, log(6, 9))
	w.rejoin(rejoiner(6), log(6, 9))
	copied := rejoiner(6)
	copied.Incarnation, copied.StartId = 3, "of an older copy"
	wantRefusal(t, w.register(copied), wire.WrongIdentity, "out-of-date copy")
	w.abandon(2, 3, 4, 5)
	equal(t, standing(w.partitions("t")[0]), "on [1 6 2], in sync [1 6], evicted []")
	wantRefusal(t, w.register(rejoiner(2)), wire.WrongIdentity, "given up")
}

func TestARecoveryAdoptsLogsThatItsMetadataHasMissed(t *testing.T) {
	w, log := recoveredWorld(t)
	deleted := w.partitions("t")[0].GetTopicId()
	w.rejoin(rejoiner(1))
	grown := w.createTopic("grown", 1, 1)
	must(t, w.deleteTopic("", "t"))
	w.rejoin(rejoiner(5), log(4, 9),
		&leatv1.HeldLog{TopicId: grown.GetId(), Partition: 1, LastEpoch: 1, End: 3},
		&leatv1.HeldLog{TopicId: 0xab, Partition: policy.MaxPartitions - 1, LastEpoch: 5_000_000, End: 7})
	w.abandon(2, 3, 4)

	equal(t, standing(w.partitions("grown")[1]), "on [5], in sync [5], evicted []")
	equal(t, w.partitions("grown")[0].GetLeaderEpoch() > 1_000_000, true)
	last := w.partitions("recovered-00000000000000ab")[policy.MaxPartitions-1]
	equal(t, last.GetLeader(), 5)
	equal(t, last.GetLeaderEpoch() > 5_000_000, true)
	equal(t, policy.Assignments(store.Change{View: w.View(), Resync: true}, 5).GetDeletedTopicIds(), []uint64{deleted})
}

func TestARecoveryRepeatsNoNumber(t *testing.T) {
	w := newWorld(t, 1)
	topic := w.createTopic("t", 1, 1)
	ref := &leatv1.ConsumerRef{Name: "c", Topic: "t", TopicId: topic.GetId()}
	join := func(member string) {
		must(t, w.do(func(txn *store.Txn) error {
			ledger := policy.NewLedger(txn, 0)
			defer ledger.Close()
			return ledger.Join(&leatv1.JoinConsumerRequest{Consumer: ref, MemberId: member, Group: true})
		}))
	}
	join("before")
	must(t, policy.Recover(w.State))
	join("after")

	shares, _ := policy.Shares(w.View(), ref)
	equal(t, len(shares), 1)
	for name, number := range map[string]uint64{
		"grants":      shares["after"].GetGrants()[0].GetGeneration(),
		"tokens":      policy.TokensVersion(w.View()),
		"definitions": policy.DefinitionsVersion(w.View()),
		"tasks":       policy.Assignments(store.Change{View: w.View(), Resync: true}, 1).GetGenerations().GetLatest(),
	} {
		if number < 1<<40 {
			t.Errorf("the count of %s is %d", name, number)
		}
	}
	req := &leatv1.RegisterSchemaRequest{Subject: "s", Schema: &leatv1.Schema{Text: `"int"`}}
	version, err := policy.RegisterSchema(w.View().Begin(), policy.NewRegistration(t.Context(), w.View(), req))
	must(t, err)
	equal(t, version.GetSchemaId(), 1_000_001)
}
