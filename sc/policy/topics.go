package policy

import (
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/store"
)

// Topics returns every topic, by name.
func Topics(r store.Reader) []*leatv1.Topic { return topics.List(r, "") }

// Topic returns a topic and its partitions, by index.
func Topic(r store.Reader, name string) (*leatv1.Topic, []*leatv1.Partition, error) {
	topic, ok := topics.Get(r, name)
	if !ok {
		return nil, nil, wire.TopicNotFound.Errorf("topic %s does not exist", quote(name))
	}
	return topic, partitions.List(r, topicIDName(topic.GetId())), nil
}

// CreateTopic makes a topic with the given ID, which must be random and not zero,
// and gives each of its partitions replicas and a leader.
func CreateTopic(txn *store.Txn, req *leatv1.CreateTopicRequest, id uint64) (*leatv1.Topic, error) {
	name := req.GetName()
	if err := CheckTopicName(name); err != nil {
		return nil, err
	}
	return once(txn, req, func() (*leatv1.Topic, error) {
		if _, exists := topics.Get(txn, name); exists {
			return nil, wire.TopicExists.Errorf("topic %q already exists", name)
		}
		spus := spuIDs(txn)
		config := withDefaults(req.GetConfig(), len(spus))
		if err := checkConfig(name, config, len(spus)); err != nil {
			return nil, err
		}
		topic := &leatv1.Topic{Name: name, Id: id, Config: config}
		topics.Put(txn, name, topic)
		topicNames.Put(txn, topicIDName(id), wrapperspb.String(name))
		createPartitions(txn, topic, spus)
		return topic, nil
	})
}

func createPartitions(txn *store.Txn, topic *leatv1.Topic, spus []int32) {
	config := topic.GetConfig()
	added := tally{}
	for index, replicas := range place(readLoads(txn, spus), config.GetPartitions(), config.GetReplicas()) {
		p := &leatv1.Partition{
			TopicId:     topic.GetId(),
			Index:       int32(index),
			Replicas:    replicas,
			InSync:      replicas,
			Leader:      replicas[0],
			LeaderEpoch: 1,
		}
		partitions.Put(txn, partitionName(p), p)
		added.count(p, +1)
	}
	added.addToLoads(txn)
}

// DeleteTopic removes a topic, and leaves a tombstone for each node that holds
// some of it. The name is free at once.
func DeleteTopic(txn *store.Txn, req *leatv1.DeleteTopicRequest) error {
	_, err := once(txn, req, func() (*leatv1.Topic, error) {
		topic, all, err := Topic(txn, req.GetName())
		if err != nil {
			return nil, err
		}
		topics.Delete(txn, topic.GetName())
		topicNames.Delete(txn, topicIDName(topic.GetId()))
		removed := tally{}
		for _, p := range all {
			partitions.Delete(txn, partitionName(p))
			removed.count(p, -1)
		}
		removed.addToLoads(txn)
		for _, holder := range removed.nodes() {
			tombstones.Put(txn, tombstoneName(holder, topic.GetId()), wrapperspb.UInt64(topic.GetId()))
		}
		return topic, nil
	})
	return err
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
