package sc_test

import (
	"testing"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

type assignments = leatv1.WatchAssignmentsResponse

// next returns the next update that is no keepalive, or nil if the watch has ended.
func (w *watch) next() *assignments {
	for update := range w.updates {
		if update.GetRevision() > w.reached {
			w.reached = update.GetRevision()
			return update
		}
	}
	return nil
}

// holds checks the next update in everything but its revision and nodes.
func (w *watch) holds(t *testing.T, want *assignments) {
	t.Helper()
	got := w.next()
	want.Revision, want.Nodes = got.GetRevision(), got.GetNodes()
	equal(t, got, want)
}

func TestNodeIsToldOnlyOfItsOwnPartitions(t *testing.T) {
	c := start(t, config(t), 2)
	first := c.createTopic("first", 2)
	w := c.watch(2)
	w.holds(t, &assignments{Topics: []*leatv1.Topic{first}, Partitions: c.describe("first").GetPartitions()[1:]})

	// The node must reach the revision of a topic that it has no part in, too.
	c.createTopic("elsewhere", 1)
	equal(t, w.next(), &assignments{Revision: c.describe("elsewhere").GetRevision()})

	here := c.createTopic("here", 1)
	w.holds(t, &assignments{Topics: []*leatv1.Topic{here}, Partitions: c.describe("here").GetPartitions()})
}

func TestStalledWatcherCatchesUp(t *testing.T) {
	c := start(t, config(t), 1)
	w := c.watch(1)
	w.next()
	for _, name := range []string{"a", "b", "c"} {
		c.createTopic(name, 10_000)
	}
	type partition struct {
		topic uint64
		index int32
	}
	told := map[partition]bool{}
	for latest, reached := c.describe("c").GetRevision(), uint64(0); reached < latest; {
		update := w.next()
		reached = update.GetRevision()
		for _, p := range update.GetPartitions() {
			told[partition{p.GetTopicId(), p.GetIndex()}] = true
		}
	}
	equal(t, len(told), 30_000)
}

func TestTombstoneStaysUntilEachHolderConfirms(t *testing.T) { // C3, S7
	c := start(t, config(t), 2)
	deleted := []uint64{c.createTopic("t", 2).GetId()}
	w := c.watch(1)
	w.next()
	c.deleteTopic("t")
	w.holds(t, &assignments{DeletedTopicIds: deleted})
	for range 2 {
		_, err := c.Peer().ConfirmDeletion(c.ctx, &leatv1.ConfirmDeletionRequest{NodeId: 1, TopicIds: deleted})
		must(t, err)
	}
	c.restart()
	c.watch(1).holds(t, &assignments{})

	namesake := c.createTopic("t", 2)
	if namesake.GetId() == deleted[0] {
		t.Fatal("a topic has the ID of its deleted namesake")
	}
	c.watch(2).holds(t, &assignments{
		Topics: []*leatv1.Topic{namesake}, Partitions: c.describe("t").GetPartitions()[1:], DeletedTopicIds: deleted,
	})
}

func TestRegisterRaisesEpochsOncePerIncarnation(t *testing.T) { // R11
	c := start(t, config(t), 1)
	c.createTopic("t", 5000)
	for range 2 {
		c.restart()
		must(t, c.register(1, 2))
	}
	wantReason(t, c.register(1, 1), wire.WrongIdentity)
	epochs := map[int32]int{}
	for _, p := range (<-c.watch(1).updates).GetPartitions() {
		epochs[p.GetLeaderEpoch()]++
	}
	equal(t, epochs, map[int32]int{2: 5000})
}

func TestOnlyARegisteredNodeMayWatch(t *testing.T) {
	wantReason(t, start(t, config(t), 1).watch(2).end(), wire.Invalid)
}

func TestCloseEndsWatches(t *testing.T) {
	c := start(t, config(t), 1)
	w := c.watch(1)
	w.next()
	must(t, c.Close())
	equal(t, w.next(), nil)
	wantReason(t, w.end(), wire.Unavailable)
}
