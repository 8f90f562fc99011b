package policy

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// checkRoom refuses new partitions of a topic unless there are the nodes for them.
func (r roster) checkRoom(topic *leatv1.Topic, action string) error {
	switch spus, replicas := r.spus(), topic.GetConfig().GetReplicas(); {
	case len(spus) == 0:
		return wire.Unavailable.Errorf("topic %q cannot %s until an SPU has registered", topic.GetName(), action)
	case int(replicas) > len(spus):
		return cannotHave(topic.GetName(), "%d replicas: use at least 1 and no more than there are SPUs (%d) to take them", replicas, len(spus))
	case len(r.destinations()) == 0:
		return wire.Unavailable.Errorf("topic %q cannot %s until an SPU is online", topic.GetName(), action)
	}
	return nil
}

func placementsOf(req *leatv1.CreateTopicRequest) (placed [][]int32) {
	for _, placement := range req.GetPlacements() {
		placed = append(placed, placement.GetReplicas())
	}
	return placed
}

// withPlacements checks the placements that a request has chosen, and returns its
// config with the counts that follow from them.
func (r roster) withPlacements(req *leatv1.CreateTopicRequest) (*leatv1.TopicConfig, error) {
	placed, asked := placementsOf(req), req.GetConfig()
	if placed == nil {
		return asked, nil
	}
	config := &leatv1.TopicConfig{Partitions: int32(len(placed)), Replicas: int32(len(placed[0]))}
	proto.Merge(config, asked)
	if int(config.GetPartitions()) != len(placed) {
		return nil, cannotHave(req.GetName(), "%d partitions and a replica assignment for %d: leave out the number", config.GetPartitions(), len(placed))
	}
	for index, replicas := range placed {
		if err := r.checkTarget(replicas, max(int(config.GetReplicas()), 1), nil); err != nil {
			return nil, wire.Invalid.Errorf("partition %s cannot be placed: %v", label(req.GetName(), int32(index)), err)
		}
	}
	return config, nil
}

// hosts returns the nodes that a new topic is spread over: those of the SPUs that
// are online, and others only to make up the number of replicas.
func (e *editor) hosts(replicas int32) tally {
	chosen := tally{}
	for _, id := range slices.SortedStableFunc(slices.Values(e.spus()), func(a, b int32) int {
		return cmp.Or(prefer(e.online(a), e.online(b)), prefer(e.hasData(a), e.hasData(b)),
			cmp.Compare(e.loads[a].replicas, e.loads[b].replicas))
	}) {
		if e.online(id) || len(chosen) < int(replicas) {
			chosen[id] = e.loads[id]
		}
	}
	return chosen
}

// place returns the replicas of each partition that a topic lacks, leader first.
// It spreads the topic evenly, as one topic may get all the traffic, and gives
// what is left over to the nodes that had the least before.
func (e *editor) place(config *leatv1.TopicConfig, existing []*leatv1.Partition) [][]int32 {
	replicas := config.GetReplicas()
	before, own := e.hosts(replicas), tally{}
	for _, p := range existing {
		own.add(intended(p), intended(p)[0], +1)
	}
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
		candidates = append(candidates, &candidate{id: id, before: before[id], topic: own[id]})
	}
	placed := make([][]int32, int(config.GetPartitions())-len(existing))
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
