package policy_test

import (
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/policy"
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
	equal(t, policy.Nodes(w.View()), []*leatv1.Node{spu(1, 5)})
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
	w.createTopic("a", 10_000, 2)
	w.createTopic("b", 10_000, 2)
	must(t, w.register(spu(1, 2)))
	equal(t, w.epochs("a", "b"), map[[2]int32]int{{1, 2}: 10_000, {2, 1}: 10_000})

	revision := w.View().Revision()
	must(t, w.register(spu(1, 2)))
	equal(t, w.View().Revision(), revision)
}

func TestNextIncarnationRedoesAnInterruptedRegistration(t *testing.T) { // R11
	w := newWorld(t, 1)
	w.createTopic("a", policy.MaxBatch+10, 1)
	done, err := w.registerStep(spu(1, 2))
	must(t, err)
	equal(t, done, false)

	must(t, w.register(spu(1, 3)))
	equal(t, w.epochs("a"), map[[2]int32]int{{1, 3}: policy.MaxBatch, {1, 2}: 10})
	equal(t, w.count("renewal"), 0)
}
