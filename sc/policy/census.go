package policy

import (
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/store"
)

// A Census is the state of a cluster, for monitoring.
type Census struct {
	Nodes     []*leatv1.Node
	Topics    []TopicCensus
	Consumers []*leatv1.ConsumerStatus
}

// A TopicCensus counts the partitions of a topic that are in trouble. One may have
// several kinds. A replica on a node that is not online counts as out of sync.
type TopicCensus struct {
	*leatv1.Topic
	Partitions                                []*leatv1.Partition
	UnderReplicated, BelowMinimum, Leaderless int
}

// TakeCensus leaves out a consumer whose positions cannot be read.
func TakeCensus(view store.View) Census {
	all, census := readRoster(view), Census{Nodes: Nodes(view)}
	for _, topic := range Topics(view) {
		census.Topics = append(census.Topics, countTroubles(all, topic, PartitionsOf(view, topic)))
		for _, consumer := range consumers.List(view, topicIDName(topic.GetId())) {
			ref := &leatv1.ConsumerRef{Name: consumer.GetName(), Topic: topic.GetName(), TopicId: topic.GetId()}
			if status, err := statusOf(view, ref); err == nil {
				census.Consumers = append(census.Consumers, status)
			}
		}
	}
	return census
}

func countTroubles(all roster, topic *leatv1.Topic, partitions []*leatv1.Partition) TopicCensus {
	c := TopicCensus{Topic: topic, Partitions: partitions}
	for _, p := range partitions {
		present := keep(p.GetInSync(), all.online)
		if len(present) < len(intended(p)) {
			c.UnderReplicated++
		}
		if len(present) < int(topic.GetConfig().GetMinInSync()) {
			c.BelowMinimum++
		}
		if !all.online(p.GetLeader()) {
			c.Leaderless++
		}
	}
	return c
}
