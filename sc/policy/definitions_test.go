package policy_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/policy"
	"github.com/leatstream/leat/sc/store"
)

func definition(name string, follows ...string) *leatv1.NewDefinition {
	return &leatv1.NewDefinition{
		Definition:   &leatv1.Definition{Kind: "agent", Name: name, Topic: "agent." + name, Follows: follows},
		Tasks:        []*leatv1.TaskSpec{{Kind: "feed", Name: name + ".lane"}},
		EnsureTopics: []string{"source", "source"},
	}
}

func (w *world) defineAt(version uint64, requestID string, all ...*leatv1.NewDefinition) error {
	draw := func() (uint64, []byte) { w.lastID++; return w.lastID, []byte("key") }
	return w.do(func(txn *store.Txn) error {
		return policy.CreateDefinitions(txn, &leatv1.CreateDefinitionsRequest{RequestId: requestID, Version: version, Definitions: all}, draw, 1)
	})
}

func (w *world) define(all ...*leatv1.NewDefinition) error {
	return w.defineAt(policy.DefinitionsVersion(w.View()), "", all...)
}

func (w *world) undefine(name string) error {
	return w.do(func(txn *store.Txn) error {
		return policy.DeleteDefinition(txn, &leatv1.DeleteDefinitionRequest{Kind: "agent", Name: name})
	})
}

func (w *world) wantCounts(definitions, topics, tasks int) {
	w.t.Helper()
	replicas := 0
	for _, status := range policy.NodeStatuses(w.View()) {
		replicas += int(status.GetReplicas())
	}
	equal(w.t, []int{w.count("definition"), w.count("topic"), w.count("task"), replicas}, []int{definitions, topics, tasks, 3 * topics})
}

func TestDefinitionsComeAndGoWithTheirTopicsAndTasks(t *testing.T) {
	w := newWorld(t, 3)
	for range 2 { // the second is a retry
		must(t, w.defineAt(0, "request", definition("city", "unit"), definition("unit")))
		w.wantCounts(2, 3, 2)
	}
	topic, _ := policy.FindTopic(w.View(), "agent.city")
	equal(t, topic.GetId(), policy.Definitions(w.View(), "agent")[0].GetId())
	equal(t, topic.GetConfig().GetCompact() && topic.GetConfig().GetPartitions() == 1, true)

	wantRefusal(t, w.defineAt(0, "", definition("late")), wire.Outdated, "try again")
	wantRefusal(t, w.undefine("unit"), wire.Invalid, `while "city" follows it`)
	must(t, w.undefine("city"))
	w.wantCounts(1, 2, 1)
	wantRefusal(t, w.undefine("city"), wire.DefinitionNotFound, "not found")
	must(t, w.undefine("unit"))
	w.wantCounts(0, 1, 0)
	equal(t, policy.DefinitionsVersion(w.View()), 3)
}

func TestOneBadDefinitionCreatesNothing(t *testing.T) {
	w := newWorld(t, 3)
	must(t, w.define(definition("old")))
	w.createTopic("agent.taken", 1, 3)
	with := func(change func(*leatv1.NewDefinition)) *leatv1.NewDefinition {
		d := definition("bad")
		change(d)
		return d
	}
	for _, c := range []struct {
		bad    *leatv1.NewDefinition
		reason wire.Reason
		phrase string
	}{
		{definition("old"), wire.DefinitionExists, `"old" already exists`},
		{definition("good"), wire.DefinitionExists, `"good" already exists`},
		{definition("taken"), wire.TopicExists, `state in topic "agent.taken"`},
		{definition("a b"), wire.Invalid, "not a valid name"},
		{definition("bad", "nobody"), wire.DefinitionNotFound, `follows "nobody"`},
		{with(func(d *leatv1.NewDefinition) { d.Definition.Topic = "agent.good" }), wire.Invalid, "created twice"},
		{with(func(d *leatv1.NewDefinition) { d.Tasks[0].Name = "good.lane" }), wire.Invalid, "created twice"},
		{with(func(d *leatv1.NewDefinition) { d.Tasks[0].Name = "old.lane" }), wire.TaskExists, "already exists"},
		{with(func(d *leatv1.NewDefinition) { d.EnsureTopics = []string{".."} }), wire.Invalid, "reserved"},
		{with(func(d *leatv1.NewDefinition) { d.Definition = nil }), wire.Invalid, "not a kind"},
		{with(func(d *leatv1.NewDefinition) { d.Definition.Text = strings.Repeat("a", 65<<10) }), wire.TooLarge, "64 KiB"},
		{with(func(d *leatv1.NewDefinition) {
			for i := range policy.MaxTasks {
				d.Tasks = append(d.Tasks, &leatv1.TaskSpec{Kind: "feed", Name: fmt.Sprint(i)})
			}
		}), wire.Invalid, "1000 connectors"},
	} {
		wantRefusal(t, w.define(definition("good"), c.bad), c.reason, c.phrase)
		w.wantCounts(1, 3, 1)
	}
	wantRefusal(t, w.define(), wire.Invalid, "nothing to create")
	wantRefusal(t, w.define(make([]*leatv1.NewDefinition, policy.MaxDefinitions)...), wire.Invalid, "256 agent types")
}

func TestWhatADefinitionOwnsIsNotChangedBehindItsBack(t *testing.T) {
	w := newWorld(t, 3)
	must(t, w.define(definition("unit")))
	alter := func(field string, config *leatv1.TopicConfig) error {
		return w.do(func(txn *store.Txn) error {
			_, err := policy.AlterTopic(txn, &leatv1.AlterTopicRequest{Name: "agent.unit", Config: config, Fields: []string{field}})
			return err
		})
	}
	for _, err := range []error{
		w.deleteTopic("", "agent.unit"),
		alter("compact", nil),
		alter("retention_ms", &leatv1.TopicConfig{RetentionMs: 1}),
		alter("max_partition_bytes", &leatv1.TopicConfig{MaxPartitionBytes: 1 << 30}),
		w.do(func(txn *store.Txn) error {
			return policy.DeleteTask(txn, &leatv1.DeleteTaskRequest{Kind: "feed", Name: "unit.lane"})
		}),
		w.do(func(txn *store.Txn) error {
			return policy.UpdateTask(txn, &leatv1.UpdateTaskRequest{Spec: definition("unit").GetTasks()[0]})
		}),
	} {
		wantRefusal(t, err, wire.Invalid, "`leat agent delete unit`")
	}
	must(t, alter("min_in_sync", &leatv1.TopicConfig{MinInSync: 3}))
}
