package policy

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/store"
)

// Assignments returns what a change means for a node: the partitions that it holds or
// is evicted from, each with its topic, if either has changed; the topics whose data
// it has to remove; and every node if any has changed.
func Assignments(change store.Change, node int32) *leatv1.WatchAssignmentsResponse {
	view := change.View
	update := &leatv1.WatchAssignmentsResponse{Revision: view.Revision()}
	var lastTopic uint64
	for _, p := range changedPartitions(change) {
		if !slices.Contains(holders(p), node) {
			continue
		}
		if p.GetTopicId() != lastTopic {
			lastTopic = p.GetTopicId()
			update.Topics = append(update.Topics, topicByID(view, lastTopic))
		}
		update.Partitions = append(update.Partitions, p)
	}
	for _, tombstone := range changed(tombstones, change, nodeName(node)) {
		update.DeletedTopicIds = append(update.DeletedTopicIds, tombstone.GetTopicId())
	}
	if touches(change, string(nodes)) {
		update.Nodes = Nodes(view)
	}
	if TasksChanged(change) {
		update.Generations = generations(view)
	}
	return update
}

// touches reports whether a change may have written a resource of one of the kinds.
func touches(change store.Change, kinds ...string) bool {
	return change.Resync || slices.ContainsFunc(change.Keys, func(key store.Key) bool { return slices.Contains(kinds, key.Kind) })
}

// changedPartitions counts in those of changed topics. A topic's are together.
func changedPartitions(change store.Change) []*leatv1.Partition {
	found := changed(partitions, change, "")
	if change.Resync {
		return found
	}
	var ofTopics []*leatv1.Partition
	whole := map[uint64]bool{}
	for _, topic := range changed(topics, change, "") {
		whole[topic.GetId()], ofTopics = true, append(ofTopics, PartitionsOf(change.View, topic)...)
	}
	return append(slices.DeleteFunc(found, func(p *leatv1.Partition) bool { return whole[p.GetTopicId()] }), ofTopics...)
}

// RoutesChanged reports whether a node, a topic or one of its partitions has been
// written after a revision. It may also do so for a topic with a longer name.
func RoutesChanged(view store.View, topic *leatv1.Topic, since uint64) bool {
	return nodes.ChangedSince(view, "", since) || topics.ChangedSince(view, topic.GetName(), since) ||
		partitions.ChangedSince(view, topicIDName(topic.GetId()), since)
}

// holders returns the nodes that may have a copy of a partition.
func holders(p *leatv1.Partition) []int32 { return slices.Concat(p.GetReplicas(), p.GetEvicted()) }

// changed returns the resources with a prefix that a change may have written, and
// that still exist, by name.
func changed[T proto.Message](kind store.Kind[T], change store.Change, prefix string) (values []T) {
	if change.Resync {
		return kind.List(change.View, prefix)
	}
	for _, key := range change.Keys {
		if key.Kind != string(kind) || !strings.HasPrefix(key.Name, prefix) {
			continue
		}
		if value, ok := kind.Get(change.View, key.Name); ok {
			values = append(values, value)
		}
	}
	return values
}

func topicByID(r store.Reader, id uint64) *leatv1.Topic {
	name, _ := topicNames.Get(r, topicIDName(id))
	topic, _ := topics.Get(r, name.GetValue())
	return topic
}
