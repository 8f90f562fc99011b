package policy

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/store"
)

// DeleteDefinition removes a definition with its topic and its tasks.
func DeleteDefinition(txn *store.Txn, req *leatv1.DeleteDefinitionRequest) error {
	name := taskName(req)
	return doOnce(txn, req, name, func() error {
		if err := checkTaskName(req); err != nil {
			return err
		}
		doomed, ok := definitions.Get(txn, name)
		if !ok {
			return wire.DefinitionNotFound.Errorf("%s %q not found", req.GetKind(), req.GetName())
		}
		for _, other := range Definitions(txn, req.GetKind()) {
			if other.GetName() != req.GetName() && slices.Contains(other.GetFollows(), req.GetName()) {
				return wire.Invalid.Errorf("%s %q cannot be deleted while %q follows it: delete that first", req.GetKind(), req.GetName(), other.GetName())
			}
		}
		topic, all, err := Topic(txn, doomed.GetTopic())
		if err != nil {
			return err
		}
		removeTopic(txn, topic, all)
		for _, task := range tasks.List(txn, "") {
			if task.GetOwner() == name {
				removeTask(txn, taskName(task))
			}
		}
		definitions.Delete(txn, name)
		definitionsVersion.add(txn, 1)
		return nil
	})
}

// harmlessSettings are those of a topic that cannot take away or refuse its owner's state.
var harmlessSettings = []protoreflect.Name{"replicas", "min_in_sync", "durability", "segment_bytes", "tombstone_ms", "compression"}

func checkOwnerAllows(topic *leatv1.Topic, config *leatv1.TopicConfig) error {
	if topic.GetOwner() == "" {
		return nil
	}
	old, altered := topic.GetConfig().ProtoReflect(), config.ProtoReflect()
	for fields, i := old.Descriptor().Fields(), 0; i < fields.Len(); i++ {
		if field := fields.Get(i); !old.Get(field).Equal(altered.Get(field)) && !slices.Contains(harmlessSettings, field.Name()) {
			return wire.Owned("topic", topic.GetName(), topic.GetOwner(), fmt.Sprintf("have its setting %s changed", field.Name()))
		}
	}
	return nil
}
