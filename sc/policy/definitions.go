package policy

import (
	"cmp"
	"slices"

	"github.com/dustin/go-humanize"
	"google.golang.org/protobuf/proto"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	scv1 "github.com/leatstream/leat/sc/proto/leat/sc/v1"
	"github.com/leatstream/leat/sc/store"
)

const (
	// MaxDefinitions bounds a cluster's definitions, and maxDefinitionsBytes lets all fit in a reply.
	MaxDefinitions      = 256
	maxDefinitionsBytes = 2 << 20
	maxDefinitionBytes  = 64 << 10
	// ownedSegmentBytes lets compaction keep up with state that is rewritten all the time.
	ownedSegmentBytes = 16 << 20
)

// DefinitionsVersion rises with every change to a definition.
func DefinitionsVersion(r store.Reader) uint64 { return definitionsVersion.get(r) }

// Definitions returns those of a kind, by name.
func Definitions(r store.Reader, kind string) []*leatv1.Definition {
	return definitions.List(r, wire.TaskName(kind, ""))
}

// An Identity draws a random ID, which is not zero, and a random key.
type Identity func() (id uint64, key []byte)

// CreateDefinitions stores definitions with their topics and tasks.
func CreateDefinitions(txn *store.Txn, req *leatv1.CreateDefinitionsRequest, draw Identity, nowMs int64) error {
	return doOnce(txn, req, "", func() error {
		if req.GetVersion() != DefinitionsVersion(txn) {
			return wire.Outdated.Errorf("the definitions have changed since these were checked against them: try again")
		}
		if err := checkDefinitions(txn, req.GetDefinitions()); err != nil {
			return err
		}
		e := newEditor(txn)
		defer e.close()
		made := map[string]bool{} // topics: a transaction does not read its own writes
		for _, created := range req.GetDefinitions() {
			if err := e.createDefinition(created, draw, nowMs); err != nil {
				return err
			}
			made[created.GetDefinition().GetTopic()] = true
		}
		for _, created := range req.GetDefinitions() {
			for _, name := range created.GetEnsureTopics() {
				if _, exists := topics.Get(txn, name); exists || made[name] {
					continue
				}
				made[name] = true
				id, _ := draw()
				if _, err := e.createTopic(&leatv1.CreateTopicRequest{Name: name}, id, ""); err != nil {
					return err
				}
			}
		}
		definitionsVersion.add(txn, 1)
		return nil
	})
}

func (e *editor) createDefinition(created *leatv1.NewDefinition, draw Identity, nowMs int64) error {
	asked := created.GetDefinition()
	id, _ := draw()
	config := &leatv1.TopicConfig{Compact: true, SegmentBytes: ownedSegmentBytes}
	if _, err := e.createTopic(&leatv1.CreateTopicRequest{Name: asked.GetTopic(), Config: config}, id, taskName(asked)); err != nil {
		return err
	}
	definitions.Put(e.txn, taskName(asked), &leatv1.Definition{
		Kind: asked.GetKind(), Name: asked.GetName(), Text: asked.GetText(), Topic: asked.GetTopic(), Follows: asked.GetFollows(), Id: id, CreatedUnixMs: nowMs,
	})
	for _, spec := range created.GetTasks() {
		id, key := draw()
		if err := createTask(e.txn, spec, &scv1.Task{Id: id, Key: key, CreatedUnixMs: nowMs, Owner: taskName(asked)}); err != nil {
			return err
		}
	}
	return nil
}

func checkDefinitions(r store.Reader, all []*leatv1.NewDefinition) error {
	if len(all) == 0 {
		return wire.Invalid.Errorf("there is nothing to create: give at least one definition")
	}
	stored, known, bytes := definitions.Stats(r), map[string]bool{}, 0
	if len(stored)+len(all) > MaxDefinitions {
		return wire.Invalid.Errorf("a cluster may have %d agent types and other definitions: delete some first", MaxDefinitions)
	}
	for _, stat := range stored {
		known[stat.Name], bytes = true, bytes+stat.Bytes
	}
	var owned, started []string
	for _, created := range all {
		d := created.GetDefinition()
		if err := checkDefinition(r, created, known); err != nil {
			return err
		}
		known[taskName(d)], bytes, owned = true, bytes+proto.Size(d), append(owned, d.GetTopic())
		for _, spec := range created.GetTasks() {
			started = append(started, taskName(spec))
		}
	}
	for _, created := range all {
		d := created.GetDefinition()
		for _, name := range d.GetFollows() {
			if !known[wire.TaskName(d.GetKind(), name)] {
				return wire.DefinitionNotFound.Errorf("%s %q follows %s, which does not exist: create that first", d.GetKind(), d.GetName(), quote(name))
			}
		}
	}
	if bytes > maxDefinitionsBytes {
		return wire.TooLarge.Errorf("a cluster's agent types and other definitions may have %s together: delete some first", humanize.IBytes(maxDefinitionsBytes))
	}
	return cmp.Or(checkDistinct("topic", owned), checkDistinct("task", started), checkRoomForTasks(r, len(started)))
}

func checkDefinition(r store.Reader, created *leatv1.NewDefinition, known map[string]bool) error {
	d := created.GetDefinition()
	err := cmp.Or(checkTaskName(d), CheckTopicName(d.GetTopic()))
	for _, name := range created.GetEnsureTopics() {
		err = cmp.Or(err, CheckTopicName(name))
	}
	if err != nil {
		return err
	}
	switch _, taken := topics.Get(r, d.GetTopic()); {
	case known[taskName(d)]:
		return wire.DefinitionExists.Errorf("%s %q already exists: delete it first, or choose another name", d.GetKind(), d.GetName())
	case taken:
		return wire.TopicExists.Errorf("%s %q would keep its state in topic %q, which already exists: delete that, or choose another name",
			d.GetKind(), d.GetName(), d.GetTopic())
	case len(d.GetText()) > maxDefinitionBytes:
		return wire.TooLarge.Errorf("the definition of %s %q may have %s: make it shorter", d.GetKind(), d.GetName(), humanize.IBytes(maxDefinitionBytes))
	}
	return nil
}

func checkDistinct(noun string, names []string) error {
	slices.Sort(names)
	for i := 1; i < len(names); i++ {
		if names[i] == names[i-1] {
			return wire.Invalid.Errorf("%s %s would be created twice: choose names that differ", noun, quote(names[i]))
		}
	}
	return nil
}
