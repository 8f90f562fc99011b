package replica

import (
	"slices"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/storage"
)

// Apply takes in the controller's word, and never waits for the disk. After an error
// the node has been removed or replaced, and serves no more.
func (s *Set) Apply(update *leatv1.WatchAssignmentsResponse) error {
	if fresh, err := s.admit(update); !fresh {
		return err
	}
	if nodes := update.GetNodes(); len(nodes) > 0 {
		s.peers.learn(nodes, s.cfg.Now())
		defer s.settleAll()
	}
	topics := map[uint64]*leatv1.Topic{}
	for _, topic := range update.GetTopics() {
		topics[topic.GetId()] = topic
	}
	for _, state := range update.GetPartitions() {
		topic := topics[state.GetTopicId()]
		r, isNew := s.find(topic, state)
		r.assign(topic, state)
		if !slices.Contains(state.GetReplicas(), s.self) {
			r.retire(r.Errorf(wire.NotLeader, "it has moved away from this node"))
			s.chores.evicting.add(r)
		} else if isNew {
			s.chores.opening.add(r)
		}
	}
	s.mu.Lock()
	s.assigned = true
	s.mu.Unlock()

	s.deleteTopics(update.GetDeletedTopicIds())
	s.cfg.Chore()
	return nil
}

// admit reports whether an update is news, and is meant for this incarnation.
func (s *Set) admit(update *leatv1.WatchAssignmentsResponse) (bool, error) {
	s.mu.Lock()
	fresh := s.superseded == nil && update.GetRevision() >= s.revision
	if fresh {
		s.revision, s.superseded = update.GetRevision(), s.checkPlace(update.GetNodes())
	}
	err := s.superseded
	s.mu.Unlock()
	if fresh && err != nil {
		for _, r := range s.all() {
			r.retire(wire.NotLeader.Errorf("%v", err))
		}
	}
	return fresh && err == nil, err
}

// checkPlace keeps a node from acting on what is meant for its successor.
func (s *Set) checkPlace(nodes []*leatv1.Node) error {
	i := slices.IndexFunc(nodes, func(node *leatv1.Node) bool { return node.GetId() == s.self })
	switch {
	case len(nodes) == 0:
		return nil
	case i < 0:
		return wire.WrongIdentity.Errorf("node %d has been removed from the cluster", s.self)
	case nodes[i].GetFolderId() != s.cfg.Node.GetFolderId() || nodes[i].GetIncarnation() != s.cfg.Node.GetIncarnation():
		return wire.WrongIdentity.Errorf("node %d has been replaced by another", s.self)
	}
	return nil
}

// find returns a partition's replica, which is new if the node had none or had
// given it up.
func (s *Set) find(topic *leatv1.Topic, state *leatv1.Partition) (r *Replica, isNew bool) {
	r = s.Replica(state.GetTopicId(), state.GetIndex())
	if r != nil && (!r.isRetired() || !slices.Contains(state.GetReplicas(), s.self)) {
		return r, false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	id := storage.LogID{Topic: state.GetTopicId(), Partition: state.GetIndex()}
	// One that turns up while the node runs has had no chance to lose anything.
	r = &Replica{set: s, id: id, state: state, sure: s.assigned || s.cfg.Whole}
	r.topic.Store(topic)
	r.traffic = s.trafficLocked(id.Topic)
	r.triedAt, s.replicas[id] = s.cfg.Now(), r
	return r, true
}

// deleteTopics ends their replicas at once. Removing their data is a chore.
func (s *Set) deleteTopics(ids []uint64) {
	if len(ids) == 0 {
		return
	}
	for _, r := range s.forgetTopics(ids) {
		r.retire(wire.TopicNotFound.Errorf("topic %q has been deleted", r.Topic().GetName()))
		s.mu.Lock()
		delete(s.replicas, r.id)
		s.mu.Unlock()
	}
	for _, id := range ids {
		s.chores.addDeleted(id)
	}
}

// forgetTopics drops their traffic, and returns their replicas in a fixed order.
func (s *Set) forgetTopics(ids []uint64) (replicas []*Replica) {
	s.mu.Lock()
	defer s.mu.Unlock()
	deleted := map[uint64]bool{}
	for _, id := range ids {
		deleted[id] = true
		delete(s.traffic, id)
	}
	for id, r := range s.replicas {
		if deleted[id.Topic] {
			replicas = append(replicas, r)
		}
	}
	slices.SortFunc(replicas, byID)
	return replicas
}
