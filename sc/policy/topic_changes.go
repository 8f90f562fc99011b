package policy

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/store"
)

// AlterTopic changes the settings that a request names.
func AlterTopic(txn *store.Txn, req *leatv1.AlterTopicRequest) (*leatv1.Topic, error) {
	return once(txn, req, req.GetName(), func() (*leatv1.Topic, error) {
		topic, err := topicByName(txn, req.GetName())
		if err != nil {
			return nil, err
		}
		config, err := altered(topic.GetConfig(), req)
		if err != nil {
			return nil, err
		}
		if err := cmp.Or(checkOwnerAllows(topic, config), checkChange(txn, topic, config)); err != nil {
			return nil, err
		}
		if err := checkBinding(txn, topic.GetName(), config); err != nil {
			return nil, err
		}
		if more := config.GetReplicas() - topic.GetConfig().GetReplicas(); more > 0 {
			if err := addReplicas(txn, topic, int(more)); err != nil {
				return nil, err
			}
		}
		topic.Config = config
		topics.Put(txn, topic.GetName(), topic)
		return topic, nil
	})
}

func altered(old *leatv1.TopicConfig, req *leatv1.AlterTopicRequest) (*leatv1.TopicConfig, error) {
	if len(req.GetFields()) == 0 {
		return nil, wire.Invalid.Errorf("topic %q cannot be altered in nothing: give at least one setting", req.GetName())
	}
	config := proto.CloneOf(old)
	to, from := config.ProtoReflect(), req.GetConfig().ProtoReflect()
	for _, name := range req.GetFields() {
		field := to.Descriptor().Fields().ByName(protoreflect.Name(name))
		if field == nil {
			return nil, wire.Invalid.Errorf("a topic has no setting %s: see TopicConfig for the names", quote(name))
		}
		to.Set(field, from.Get(field))
	}
	// What the owner has not chosen follows what they have.
	unchosen := old.GetSegmentBytes() == segmentBytesFor(old.GetMaxPartitionBytes())
	tooLarge := config.GetMaxPartitionBytes() > 0 && config.GetMaxPartitionBytes() < config.GetSegmentBytes()
	if (unchosen || tooLarge) && !slices.Contains(req.GetFields(), "segment_bytes") {
		config.SegmentBytes = 0
	}
	if !config.GetCompact() && !slices.Contains(req.GetFields(), "tombstone_ms") {
		config.TombstoneMs = 0
	}
	return withDefaults(config, int(old.GetReplicas())), nil
}

func checkChange(r store.Reader, topic *leatv1.Topic, config *leatv1.TopicConfig) error {
	name, old := topic.GetName(), topic.GetConfig()
	switch {
	case config.GetPartitions() < old.GetPartitions():
		return wire.Invalid.Errorf("topic %q cannot go from %d partitions to %d, as none can be removed: copy it to a new topic",
			name, old.GetPartitions(), config.GetPartitions())
	case config.GetPartitions() > old.GetPartitions():
		return wire.Invalid.Errorf("topic %q cannot gain partitions by being altered: use `leat topic add-partition %[1]s -c %d`",
			name, config.GetPartitions()-old.GetPartitions())
	case config.GetReplicas() < old.GetReplicas():
		return wire.Invalid.Errorf("topic %q cannot go from %d replicas to %d, as they can only be added: copy it to a new topic",
			name, old.GetReplicas(), config.GetReplicas())
	}
	if err := checkConfig(name, config); err != nil || config.GetMinInSync() <= old.GetMinInSync() {
		return err
	}
	// A set that is large enough now stays so, whenever its leader hears of the change.
	for _, p := range PartitionsOf(r, topic) {
		if len(p.GetInSync()) < int(config.GetMinInSync()) {
			return cannotHave(name, "a min-in-sync of %d yet, as partition %d has only %d in sync and would take no writes: "+
				"raise it once enough replicas have caught up", config.GetMinInSync(), p.GetIndex(), len(p.GetInSync()))
		}
	}
	return nil
}

// addReplicas gives each partition more replicas. They begin out of sync, and catch
// up as any follower does.
func addReplicas(txn *store.Txn, topic *leatv1.Topic, more int) error {
	e := newEditor(txn)
	defer e.close()
	all, own := PartitionsOf(txn, topic), tally{}
	for _, p := range all {
		own.count(p, +1)
	}
	for _, p := range all {
		name, free := label(topic.GetName(), p.GetIndex()), without(e.destinations(), p.GetReplicas()...)
		if len(p.GetTarget()) > 0 {
			return wire.Invalid.Errorf("partition %s cannot gain replicas while it is being moved: wait for the move to end", name)
		}
		if len(free) < more {
			return wire.Invalid.Errorf("partition %s cannot have %d replicas, as there are SPUs online for only %d: add or start nodes first",
				name, len(p.GetReplicas())+more, len(p.GetReplicas())+len(free))
		}
		slices.SortStableFunc(free, func(a, b int32) int {
			return cmp.Or(cmp.Compare(own[a].replicas, own[b].replicas), cmp.Compare(e.loads[a].replicas, e.loads[b].replicas))
		})
		own.add(free[:more], 0, +1)
		e.edit(p, func(d *draft) { d.setReplicas(union(d.Replicas, free[:more]...)) })
	}
	return nil
}

// AddPartitions gives a topic more partitions, placed to even out those it has.
func AddPartitions(txn *store.Txn, req *leatv1.AddPartitionsRequest) (*leatv1.Topic, error) {
	name, count := req.GetName(), req.GetCount()
	return once(txn, req, name, func() (*leatv1.Topic, error) {
		topic, existing, err := Topic(txn, name)
		if err != nil {
			return nil, err
		}
		config := topic.GetConfig()
		if config.GetCompact() {
			return nil, wire.Invalid.Errorf("topic %q is compacted and cannot gain partitions, as its keys would move and leave "+
				"their old values behind: copy it to a new topic with more", name)
		}
		if count < 1 || count > MaxPartitions-config.GetPartitions() {
			return nil, wire.Invalid.Errorf("topic %q cannot gain %d partitions: add at least 1, for no more than %d in all", name, count, MaxPartitions)
		}
		e := newEditor(txn)
		defer e.close()
		if err := e.checkRoom(topic, "gain partitions"); err != nil {
			return nil, err
		}
		config.Partitions += count
		topics.Put(txn, name, topic)
		e.createPartitions(topic, len(existing), e.place(config, existing))
		return topic, nil
	})
}
