package policy

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	scv1 "github.com/leatstream/leat/sc/proto/leat/sc/v1"
	"github.com/leatstream/leat/sc/store"
)

// leftBehind is the home of a restored source that keeps its place on its node. Without that
// it would repeat its records, so it waits for an update, as when its node is lost.
const leftBehind = -1

const whileLeftBehind = "its place is on a node of the cluster that was backed up: update it to have it read its files from their beginning"

// A restorer puts saved resources of one kind in a transaction.
type restorer struct {
	*editor
	state *scv1.Restore
	draw  Identity
}

func sectionNamed(kind string) (section, error) {
	for _, s := range slices.Concat(metadataSections, positionSections) {
		if s.name == kind {
			return s, nil
		}
	}
	return section{}, wire.Invalid.Errorf("the backup has resources of the kind %s, which this cluster does not know: upgrade it first", quote(kind))
}

// RestoreResources stores the first of some resources, and as many after it as one
// transaction can take. It returns the rest.
func RestoreResources(txn *store.Txn, backupID string, saved []*leatv1.SavedResource, draw Identity) (rest []*leatv1.SavedResource, err error) {
	state, err := findRestore(txn, backupID)
	if err != nil {
		return nil, err
	} else if state.GetPhase() != filling {
		return nil, wire.Invalid.Errorf("the backup has been restored already")
	}
	s, err := sectionNamed(saved[0].GetKind())
	if err != nil {
		return nil, err
	}
	r := &restorer{newEditor(txn), proto.CloneOf(state), draw}
	defer r.close()
	// Later kinds read the earlier, and a transaction does not read its own writes.
	for rest = saved; len(rest) > 0 && rest[0].GetKind() == s.name; rest = rest[1:] {
		cost := entryCost(rest[0])
		if len(rest) < len(saved) && r.spent+cost > roomBytes {
			break
		}
		before := r.spent
		if err := s.restore(r, rest[0].GetName(), rest[0].GetValue()); err != nil {
			return nil, err
		}
		r.spent = max(r.spent, before+cost)
	}
	if !proto.Equal(r.state, state) {
		restores.Put(txn, "", r.state)
	}
	return rest, nil
}

// entryCost is at least what a resource takes of a raft entry, with its guards.
func entryCost(saved *leatv1.SavedResource) int {
	cost := 4*(nameBytes+len(saved.GetName())) + len(saved.GetValue())
	switch saved.GetKind() {
	case string(tokens):
		return roomBytes // each has to see the names of those before
	case string(topics):
		topic, _ := decode[*leatv1.Topic](saved.GetValue()) // its section reports the error
		config := topic.GetConfig()
		return cost + int(config.GetPartitions())*(2*nameBytes+4*int(config.GetReplicas()))
	}
	return cost
}

func (r *restorer) counter(name string, saved *wrapperspb.UInt64Value) error {
	counter(name).raiseTo(r.txn, saved.GetValue())
	return nil
}

// token leaves the cluster's own tokens as they are.
func (r *restorer) token(name string, token *leatv1.Token) error {
	if holdsHash(Tokens(r.txn), token.GetSha256()) {
		return nil
	}
	if token.Name = freeTokenName(r.txn, name); token.GetName() != name {
		proto.Merge(r.state, &scv1.Restore{RenamedTokens: map[string]string{name: token.GetName()}})
	}
	putToken(r.txn, token)
	return nil
}

// topic keeps the ID, which positions and bookmarks name.
func (r *restorer) topic(name string, topic *leatv1.Topic) error {
	if own, exists := topics.Get(r.txn, name); exists && own.GetId() == topic.GetId() {
		return nil
	} else if exists {
		return wire.TopicExists.Errorf("topic %q was created as the restore began: restore into a new cluster", name)
	}
	config := topic.GetConfig()
	if err := checkConfig(name, config); err != nil {
		return err
	}
	if spus := int32(len(r.spus())); spus > 0 && config.GetReplicas() > spus {
		config.Replicas, config.MinInSync = spus, min(config.GetMinInSync(), spus/2+1)
		r.state.ShrunkTopics, r.state.ShrunkTo = r.state.GetShrunkTopics()+1, spus
	}
	if err := r.checkRoom(topic, "be restored"); err != nil {
		return err
	}
	topic.Restoring = true
	topics.Put(r.txn, name, topic)
	topicNames.Put(r.txn, topicIDName(topic.GetId()), wrapperspb.String(name))
	r.createPartitions(topic, 0, r.place(config, nil))
	return nil
}

func (r *restorer) task(name string, task *scv1.Task) error {
	_, task.Key = r.draw()
	if spec, _ := taskSpecs.Get(r.txn, name); spec.GetSticky() && isSource(spec) {
		task.Home = leftBehind
	}
	tasks.Put(r.txn, name, task)
	return nil
}

// isSource allows for one that looks back at what it has written.
func isSource(spec *leatv1.TaskSpec) bool {
	return !slices.ContainsFunc(spec.GetRead(), func(topic string) bool { return !slices.Contains(spec.GetWrite(), topic) })
}

// progress is not for a namesake that was created during the backup.
func (r *restorer) progress(name string, progress *scv1.TaskProgress) error {
	task, ok := tasks.Get(r.txn, name)
	if !ok || task.GetId() != progress.GetTaskId() {
		return nil
	}
	if progress.Place != nil {
		taskPlaces.Put(r.txn, name, wrapperspb.Bytes(progress.GetPlace()))
	}
	task.Ending = progress.GetEnding()
	tasks.Put(r.txn, name, task)
	return nil
}

// putIfOwned restores a part of a consumer, unless its topic or task was deleted during the backup.
func putIfOwned[T proto.Message](kind store.Kind[T]) func(*restorer, string, T) error {
	return func(r *restorer, name string, value T) error {
		topicID, rest, _ := strings.Cut(name, "/")
		consumer, _, _ := strings.Cut(rest, "/")
		if _, exists := topicNames.Get(r.txn, topicID); exists && !isAbandoned(r.txn, consumer) {
			kind.Put(r.txn, name, value)
		}
		return nil
	}
}
