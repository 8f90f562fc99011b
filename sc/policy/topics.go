package policy

import (
	"iter"
	"slices"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	scv1 "github.com/leatstream/leat/sc/proto/leat/sc/v1"
	"github.com/leatstream/leat/sc/store"
)

// Topics returns every topic, by name.
func Topics(r store.Reader) []*leatv1.Topic { return topics.List(r, "") }

// TopicsFrom yields the topics from a name on.
func TopicsFrom(view store.View, name string) iter.Seq[*leatv1.Topic] { return topics.From(view, name) }

// FindTopic returns a topic without the cost of its partitions.
func FindTopic(r store.Reader, name string) (topic *leatv1.Topic, ok bool) {
	return topics.Get(r, name)
}

// Topic returns a topic and its partitions, by index.
func Topic(r store.Reader, name string) (*leatv1.Topic, []*leatv1.Partition, error) {
	topic, err := topicByName(r, name)
	if err != nil {
		return nil, nil, err
	}
	return topic, PartitionsOf(r, topic), nil
}

// PartitionsOf returns a topic's partitions, by index.
func PartitionsOf(r store.Reader, topic *leatv1.Topic) []*leatv1.Partition {
	return partitions.List(r, topicIDName(topic.GetId()))
}

func topicByName(r store.Reader, name string) (*leatv1.Topic, error) {
	topic, ok := topics.Get(r, name)
	if !ok {
		return nil, wire.TopicNotFound.Errorf("topic %s does not exist", quote(name))
	}
	return topic, nil
}

// partition returns the partition that a person has named.
func partition(r store.Reader, topicName string, index int32) (*leatv1.Partition, error) {
	topic, err := topicByName(r, topicName)
	if err != nil {
		return nil, err
	}
	p, ok := partitions.Get(r, partitionName(topic.GetId(), index))
	if !ok {
		return nil, noSuchPartition(topicName, index, topic.GetConfig().GetPartitions())
	}
	return p, nil
}

func noSuchPartition(topic string, index, count int32) error {
	return wire.Invalid.Errorf("topic %q has no partition %d: use 0 to %d", topic, index, count-1)
}

// CreateTopic makes a topic with the given ID, which must be random and not zero,
// and gives each of its partitions replicas and a leader.
func CreateTopic(txn *store.Txn, req *leatv1.CreateTopicRequest, id uint64) (*leatv1.Topic, error) {
	name := req.GetName()
	if err := CheckTopicName(name); err != nil {
		return nil, err
	}
	return once(txn, req, name, func() (*leatv1.Topic, error) {
		e := newEditor(txn)
		defer e.close()
		return e.createTopic(req, id, "")
	})
}

func (e *editor) createTopic(req *leatv1.CreateTopicRequest, id uint64, owner string) (*leatv1.Topic, error) {
	txn, name := e.txn, req.GetName()
	if Restoring(txn) { // it began after the call did, and may need the name
		return nil, ErrRestoring
	}
	if _, exists := topics.Get(txn, name); exists {
		return nil, wire.TopicExists.Errorf("topic %q already exists", name)
	}
	asked, err := e.withPlacements(req)
	if err != nil {
		return nil, err
	}
	topic := &leatv1.Topic{Name: name, Id: id, Owner: owner, Config: withDefaults(asked, len(e.spus()))}
	if err := checkConfig(name, topic.GetConfig()); err != nil {
		return nil, err
	}
	if err := checkBinding(txn, name, topic.GetConfig()); err != nil {
		return nil, err
	}
	if err := e.checkRoom(topic, "be created"); err != nil {
		return nil, err
	}
	topics.Put(txn, name, topic)
	topicNames.Put(txn, topicIDName(id), wrapperspb.String(name))
	placed := placementsOf(req)
	if placed == nil {
		placed = e.place(topic.GetConfig(), nil)
	}
	e.createPartitions(topic, 0, placed)
	return topic, nil
}

// createPartitions makes a topic's partitions from an index on.
func (e *editor) createPartitions(topic *leatv1.Topic, first int, placed [][]int32) {
	e.configs[topic.GetId()] = topic.GetConfig()
	epoch := int32(firstEpoch.get(e.txn)) // above those of any logs from a backup, or from before a recovery
	// Those whose preferred leader is away come last, and even out the others' lead.
	for _, online := range []bool{true, false} {
		for i, replicas := range placed {
			if e.online(replicas[0]) == online {
				e.edit(&leatv1.Partition{TopicId: topic.GetId(), Index: int32(first + i), LeaderEpoch: epoch}, func(d *draft) {
					d.Replicas, d.InSync = replicas, keep(replicas, e.hasData)
					d.settle()
				})
			}
		}
	}
}

// DeleteTopic removes a topic, and leaves a tombstone for each node that holds
// some of it. The name is free at once.
func DeleteTopic(txn *store.Txn, req *leatv1.DeleteTopicRequest) error {
	_, err := once(txn, req, req.GetName(), func() (*leatv1.Topic, error) {
		topic, all, err := Topic(txn, req.GetName())
		if err != nil {
			return nil, err
		}
		if topic.GetOwner() != "" {
			return nil, wire.Owned("topic", topic.GetName(), topic.GetOwner(), "be deleted")
		}
		removeTopic(txn, topic, all)
		return topic, nil
	})
	return err
}

func removeTopic(txn *store.Txn, topic *leatv1.Topic, all []*leatv1.Partition) {
	topics.Delete(txn, topic.GetName())
	topicNames.Delete(txn, topicIDName(topic.GetId()))
	e := newEditor(txn)
	defer e.close()
	holds := map[int32]bool{}
	for _, p := range all {
		e.delete(p)
		for _, id := range keepers(p) {
			holds[id] = true
		}
	}
	for _, id := range keep(e.ids, e.hasData) {
		if holds[id] {
			tombstones.Put(txn, tombstoneName(id, topic.GetId()), &scv1.Tombstone{TopicId: topic.GetId(), Topic: topic.GetName()})
		}
	}
}

// HasTombstone reports whether a node may still hold a deleted topic of this name.
func HasTombstone(r store.Reader, name string) bool {
	return slices.ContainsFunc(tombstones.List(r, ""), func(t *scv1.Tombstone) bool { return t.GetTopic() == name })
}

// ConfirmDeletion drops a node's tombstones for up to MaxBatch topics. An ID that
// has none was confirmed before.
func ConfirmDeletion(txn *store.Txn, node int32, topicIDs []uint64) {
	for _, id := range topicIDs {
		name := tombstoneName(node, id)
		if _, ok := tombstones.Get(txn, name); ok {
			tombstones.Delete(txn, name)
		}
	}
}

// dropTombstones drops as many of a node's tombstones as there is room for.
func (e *editor) dropTombstones(node int32) {
	for _, tombstone := range tombstones.List(e.txn, nodeName(node)) {
		if e.full() {
			return
		}
		tombstones.Delete(e.txn, tombstoneName(node, tombstone.GetTopicId()))
		e.spent += nameBytes
	}
}
