//go:build soak

package policy_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/policy"
)

func TestManyGroupsSettle(t *testing.T) { // G1, G4
	for seed := range uint64(1000) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { takeChurn(t, seed) })
	}
}

func TestTheLargestConsumerFitsInItsEntries(t *testing.T) { // C3
	w, b := newWorld(t, 1), newBabbler()
	r := w.reader(b.text(policy.MaxNameLength), w.createTopic("t", policy.MaxPartitions, 1))
	offsets := map[int32]int64{}
	for index := range int32(policy.MaxPartitions) {
		offsets[index] = int64(b.Uint64() >> 1)
	}
	r.fill(b, offsets)
	shares, _ := policy.Shares(r.View(), r.ref)
	must(t, r.batch(func(l *policy.Ledger) error {
		for id := range shares {
			must(t, l.Leave(r.ref, id))
		}
		return nil
	}))
	commitAll := func(id string) {
		must(t, r.enter(id, &joining{}))
		for grants := range slices.Chunk(r.grants(id), policy.MaxCommits) {
			var commits []*leatv1.PositionCommit
			for _, grant := range grants {
				commit := at(grant, 1)
				commit.Position.Accumulators = [][]byte{[]byte(b.text(policy.MaxCommitBytes/policy.MaxCommits - 5))}
				commits = append(commits, commit)
			}
			equal(t, r.commit(id, 1, commits...), nil)
		}
		r.exit(id)
	}
	commitAll("a")
	must(t, r.reset("r", offsets))
	commitAll("b")
	must(t, r.forget())
	commitAll("c")
	must(t, r.deleteTopic("", "t"))
	r.sweepConsumers()
	equal(t, r.count("commit"), 0)
}

func TestAFullTopicRefusesAnotherConsumer(t *testing.T) { // C3
	w, b := newWorld(t, 1), newBabbler()
	topic := w.createTopic("t", 1, 1)
	for range policy.MaxConsumers / 100 {
		must(t, w.batch(func(l *policy.Ledger) error {
			for range 100 {
				must(t, l.Join(w.reader(b.text(policy.MaxNameLength), topic).joining("a", &joining{})))
			}
			return nil
		}))
	}
	wantRefusal(t, w.reader("c", topic).enter("a", &joining{}), wire.Invalid, "has 10000 consumers")
	must(t, w.deleteTopic("", "t"))
	w.sweepConsumers()
	equal(t, w.count("consumer")+w.count("starts"), 0)
}
