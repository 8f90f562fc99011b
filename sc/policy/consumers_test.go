package policy_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/policy"
)

func TestAZombieCannotCommit(t *testing.T) { // G1
	r := newReader(t, 1)
	must(t, r.enter("a", &joining{Group: true}))
	must(t, r.enter("b", &joining{Group: true}))
	old := r.grants("a")[0]
	r.exit("a")
	r.commit("b", 1, at(r.grants("b")[0], 20))
	equal(t, r.commit("a", 9, at(old, 5)), []int32{0})

	must(t, r.enter("a", &joining{Group: true})) // a late copy of its join
	r.exit("b")
	equal(t, len(r.grants("a")), 0)
	must(t, r.enter("a2", &joining{Group: true, Again: true}))
	equal(t, r.commit("a2", 10, at(old, 6)), []int32{0})
	equal(t, r.offsets(), map[int32]int64{0: 20})
}

func TestALateCommitUndoesNothing(t *testing.T) { // G1
	r := newReader(t, 2)
	must(t, r.enter("a", &joining{}))
	grants := r.grants("a")
	r.commit("a", 2, at(grants[0], 20))
	equal(t, r.commit("a", 1, at(grants[0], 10), at(grants[1], 11)), nil)
	equal(t, r.offsets(), map[int32]int64{0: 20, 1: 11})

	must(t, r.batch(func(l *policy.Ledger) error {
		_, later := l.Commit(r.committing("a", 4, at(grants[0], 40)))
		_, earlier := l.Commit(r.committing("a", 3, at(grants[0], 30)))
		return errors.Join(later, earlier)
	}))
	equal(t, r.offsets()[0], 40)
}

func TestAPartitionMovesWithItsLastCommit(t *testing.T) { // G1
	r := newReader(t, 2)
	must(t, r.enter("a", &joining{Group: true}))
	must(t, r.enter("b", &joining{Group: true}))
	equal(t, len(r.grants("b")), 0)
	last := at(r.grants("a")[1], 7)
	last.Position.Accumulators, last.Position.Horizon = [][]byte{nil, []byte("total")}, new(int64(3))
	for range 2 {
		equal(t, r.commit("a", 1, last), nil)
	}
	equal(t, r.grants("b")[0].GetPartition(), 1)
	positions, err := r.positions(1)
	must(t, err)
	equal(t, positions, []*leatv1.StoredPosition{{Partition: 1, Position: last.GetPosition(), StoredMs: now}})
	equal(t, r.commit("a", 2, last), []int32{1})
}

func TestTheFirstStartIsKept(t *testing.T) { // G3
	r := newReader(t, 3)
	_, err := r.positions(0)
	wantRefusal(t, err, wire.ConsumerNotFound, `consumer "c" has no position in topic "t"`)
	must(t, r.batch(func(l *policy.Ledger) error {
		return errors.Join(l.Join(r.joining("a", &joining{Group: true, PartitionCount: 2, Starts: map[int32]int64{0: 5}})),
			l.Join(r.joining("b", &joining{Group: true, PartitionCount: 3, Starts: map[int32]int64{0: 6, 1: 6, 2: 6}})))
	}))
	r.exit("a")
	r.exit("b")
	r.grow(1)
	want := map[int32]int64{0: 5, 1: -1, 2: -1, 3: -1}
	equal(t, r.offsets(), want)
	must(t, r.enter("c", &joining{PartitionCount: 4, Starts: map[int32]int64{0: 9, 3: 9}}))
	equal(t, r.offsets(), want)
}

func TestTheNewerProcessOfANameTakesOver(t *testing.T) { // G1
	r := newReader(t, 3)
	must(t, r.enter("left", &joining{Partitions: []int32{0}, Starts: map[int32]int64{0: 1, 1: 1}}))
	must(t, r.enter("old", &joining{Partitions: []int32{2, 1}, Starts: map[int32]int64{1: 2}}))
	old := r.grants("old")
	must(t, r.enter("new", &joining{Partitions: []int32{2}}))
	equal(t, []int{len(r.grants("left")), len(r.grants("new"))}, []int{1, 1})

	const told = `new has taken over as consumer "c" of topic "t"`
	_, err := r.tryCommit("old", 1, at(old[0], 8), at(old[1], 8))
	wantRefusal(t, err, wire.ConsumerFenced, told)
	must(t, r.enter("old", &joining{Partitions: []int32{2, 1}})) // a late copy of its join
	_, err = policy.Share(r.View(), r.ref, "old")
	wantRefusal(t, err, wire.ConsumerFenced, told)
	wantRefusal(t, r.enter("woken", &joining{Partitions: []int32{2}, Again: true}), wire.ConsumerFenced, told)
	equal(t, r.offsets(), map[int32]int64{0: 1, 1: 2, 2: -1})
}

func TestANameIsAGroupOrNotWhileItRuns(t *testing.T) {
	r := newReader(t, 1)
	must(t, r.enter("a", &joining{Group: true}))
	must(t, r.enter("b", &joining{Group: true}))
	r.commit("a", 1, at(r.grants("a")[0], 4))
	wantRefusal(t, r.enter("named", &joining{}), wire.ConsumerActive, `group "c" is reading topic "t" (a and 1 other)`)
	r.exit("a")
	r.exit("b")
	must(t, r.enter("named", &joining{}))
	equal(t, r.offsets(), map[int32]int64{0: 4})
	wantRefusal(t, r.enter("c", &joining{Group: true}), wire.ConsumerActive, `consumer "c" is reading topic "t" (named)`)
}

func TestOnlyAStoppedConsumerIsResetOrDeleted(t *testing.T) { // G1, C2
	r := newReader(t, 2)
	wantRefusal(t, r.reset("", nil), wire.ConsumerNotFound, "has no position")
	must(t, r.enter("a", &joining{}))
	grants := r.grants("a")
	r.commit("a", 1, at(grants[0], 10), at(grants[1], 11))
	wantRefusal(t, r.reset("r", map[int32]int64{0: 3}), wire.ConsumerActive, "(a): stop it first")
	wantRefusal(t, r.forget(), wire.ConsumerActive, "(a): stop it first")
	r.exit("a")
	must(t, r.reset("r", map[int32]int64{0: 3}))
	equal(t, r.commit("a", 2, at(grants[0], 12)), []int32{0})
	equal(t, r.offsets(), map[int32]int64{0: 3, 1: 11})

	must(t, r.reset("", map[int32]int64{0: -1}))
	must(t, r.reset("r", map[int32]int64{0: 3}))
	must(t, r.forget(1))
	equal(t, r.offsets(), map[int32]int64{0: -1})
	must(t, r.forget(0))
	equal(t, r.count("consumer")+r.count("starts")+r.count("commit"), 0)
	wantRefusal(t, r.enter("woken", &joining{Again: true}), wire.ConsumerNotFound, "has no position")
}

func TestPositionsGoWithTheirTopic(t *testing.T) { // C3
	r := newReader(t, 1)
	other := r.reader("c", r.createTopic("other", 1, 1))
	for _, r := range []reader{r, other} {
		must(t, r.enter("a", &joining{}))
		r.commit("a", 1, at(r.grants("a")[0], 5))
	}
	grant := r.grants("a")[0]
	must(t, r.deleteTopic("", "t"))
	namesake := r.reader("c", r.createTopic("t", 1, 1))
	equal(t, namesake.offsets(), map[int32]int64{})
	_, err := r.tryCommit("a", 2, at(grant, 6))
	wantRefusal(t, err, wire.TopicNotFound, "has been deleted")

	r.sweepConsumers()
	equal(t, []int{r.count("consumer"), r.count("starts"), r.count("commit")}, []int{1, 1, 1})
	equal(t, other.offsets(), map[int32]int64{0: 5})
}

func TestABatchChecksEachCallersTopic(t *testing.T) {
	r := newReader(t, 1)
	r.createTopic("other", 1, 1)
	mixed := &leatv1.ConsumerRef{Name: "c", Topic: "other", TopicId: r.ref.GetTopicId()}
	wantRefusal(t, r.batch(func(l *policy.Ledger) error {
		must(t, l.Join(r.joining("a", &joining{})))
		return l.Leave(mixed, "a")
	}), wire.TopicNotFound, `"other"`)
	equal(t, len(r.grants("a")), 1)
}

func TestBadRequestsOfConsumersChangeNothing(t *testing.T) {
	r := newReader(t, 2)
	topic := policy.Topics(r.View())[0]
	for text, err := range map[string]error{
		`consumer "a/b" is not a valid name`: r.reader("a/b", topic).enter("a", &joining{}),
		"ID must have":                       r.enter("", &joining{}),
		"no control characters":              r.enter("\x1b", &joining{}),
		"cannot choose its partitions":       r.enter("a", &joining{Group: true, Partitions: []int32{0}}),
		"no partition 2: use 0 to 1":         r.enter("a", &joining{Partitions: []int32{2}}),
		"no partition -1":                    r.enter("a", &joining{Starts: map[int32]int64{-1: 0}}),
		"t/0 has no offset -2":               r.enter("a", &joining{Starts: map[int32]int64{0: -2}}),
		"never had 3 partitions":             r.enter("a", &joining{PartitionCount: 3}),
	} {
		wantRefusal(t, err, wire.Invalid, text)
	}
	equal(t, r.count("consumer")+r.count("starts"), 0)

	must(t, r.enter("a", &joining{}))
	grants := r.grants("a")
	_, err := r.tryCommit("a", 1, at(grants[0], 1), at(grants[1], -1))
	wantRefusal(t, err, wire.Invalid, "position in t/1")
	_, err = r.tryCommit("a", 0, at(grants[0], 1))
	wantRefusal(t, err, wire.Invalid, "sequence")
	large := at(grants[1], 1)
	large.Position.Accumulators = [][]byte{[]byte(strings.Repeat("x", policy.MaxCommitBytes))}
	_, err = r.tryCommit("a", 1, at(grants[0], 1), large)
	wantRefusal(t, err, wire.TooLarge, "the limit is 256 KiB")
	equal(t, r.offsets(), map[int32]int64{0: -1, 1: -1})
}
