package policy

import (
	"cmp"
	"slices"
)

// hosts returns the nodes that a new topic is spread over: those of the SPUs that
// are online, and others only to make up the number of replicas.
func (e *editor) hosts(spus []int32, replicas int32) tally {
	chosen := tally{}
	for _, id := range slices.SortedStableFunc(slices.Values(spus), func(a, b int32) int {
		return cmp.Or(prefer(e.online(a), e.online(b)), prefer(e.hasData(a), e.hasData(b)),
			cmp.Compare(e.loads[a].replicas, e.loads[b].replicas))
	}) {
		if e.online(id) || len(chosen) < int(replicas) {
			chosen[id] = e.loads[id]
		}
	}
	return chosen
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
	for _, id := range before.nodes() {
		candidates = append(candidates, &candidate{id: id, before: before[id]})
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
