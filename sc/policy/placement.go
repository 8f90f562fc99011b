package policy

import (
	"cmp"
	"maps"
	"slices"

	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	scv1 "github.com/leatstream/leat/sc/proto/leat/sc/v1"
	"github.com/leatstream/leat/sc/store"
)

type load struct{ replicas, leaders int64 }

// A tally is a load for each node. The stored loads spare placement a pass over
// every partition, so whatever moves a replica or a leader must add to them.
type tally map[int32]load

func (t tally) nodes() []int32 { return slices.Sorted(maps.Keys(t)) }

// count adds a partition to the tally, or with a sign of -1 takes it away.
func (t tally) count(p *leatv1.Partition, sign int64) {
	for _, node := range p.GetReplicas() {
		l := t[node]
		l.replicas += sign
		if node == p.GetLeader() {
			l.leaders += sign
		}
		t[node] = l
	}
}

func readLoads(r store.Reader, nodes []int32) tally {
	t := tally{}
	for _, node := range nodes {
		stored, _ := loads.Get(r, nodeName(node))
		t[node] = load{stored.GetReplicas(), stored.GetLeaders()}
	}
	return t
}

func (t tally) addToLoads(txn *store.Txn) {
	stored := readLoads(txn, t.nodes())
	for _, node := range t.nodes() {
		loads.Put(txn, nodeName(node), &scv1.Load{
			Replicas: stored[node].replicas + t[node].replicas,
			Leaders:  stored[node].leaders + t[node].leaders,
		})
	}
}

// place returns the replicas of each of a new topic's partitions, leader first.
// It spreads the topic evenly, as one topic may get all the traffic, and gives
// what is left over to the nodes that had the least before.
func place(before tally, partitions, replicas int32) [][]int32 {
	type candidate struct {
		id            int32
		before, topic load
	}
	byLeaders := func(a, b *candidate) int {
		return cmp.Or(cmp.Compare(a.topic.leaders, b.topic.leaders), cmp.Compare(a.topic.replicas, b.topic.replicas),
			cmp.Compare(a.before.leaders, b.before.leaders), cmp.Compare(a.before.replicas, b.before.replicas), cmp.Compare(a.id, b.id))
	}
	byReplicas := func(a, b *candidate) int {
		// Of two equals, the one that has led less is kept free to lead.
		return cmp.Or(cmp.Compare(a.topic.replicas, b.topic.replicas), cmp.Compare(b.topic.leaders, a.topic.leaders),
			cmp.Compare(a.before.replicas, b.before.replicas), cmp.Compare(a.id, b.id))
	}
	var candidates []*candidate
	for id, l := range before {
		candidates = append(candidates, &candidate{id: id, before: l})
	}
	placed := make([][]int32, partitions)
	for index := range placed {
		slices.SortFunc(candidates, byLeaders)
		slices.SortFunc(candidates[1:], byReplicas)
		candidates[0].topic.leaders++
		for _, chosen := range candidates[:replicas] {
			chosen.topic.replicas++
			placed[index] = append(placed[index], chosen.id)
		}
	}
	return placed
}
