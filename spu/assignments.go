package spu

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

const (
	// openAtOnce is how many logs are opened in parallel, which shares their syncs.
	openAtOnce = 16
	// catchUpTimeout bounds a request's wait for metadata that its client has seen.
	catchUpTimeout = 5 * time.Second
)

// A topic is those of a topic's partitions that have a replica here.
type topic struct {
	*leatv1.Topic
	partitions map[int32]*partition
}

// follow applies the controller's assignments until ctx ends. While it cannot
// reach the controller, partitions go on as they are.
func (s *SPU) follow(ctx context.Context) {
	for backoff := (wire.Backoff{}); ; {
		stream, err := s.cfg.Controller.WatchAssignments(ctx, &leatv1.WatchAssignmentsRequest{NodeId: s.cfg.NodeID})
		for err == nil {
			var update *leatv1.WatchAssignmentsResponse
			if update, err = stream.Recv(); err == nil {
				s.apply(ctx, update)
				backoff.Reset()
			}
		}
		if !backoff.Wait(ctx) {
			return
		}
		s.cfg.Logger.Debug("watching the controller again", "error", err)
	}
}

func (s *SPU) apply(ctx context.Context, update *leatv1.WatchAssignmentsResponse) {
	var opening errgroup.Group
	opening.SetLimit(openAtOnce)
	for _, p := range s.assign(update) {
		opening.Go(func() error {
			if err := p.open(); err != nil {
				s.cfg.Logger.Error("a partition is offline", "topic", p.topic.GetName(), "partition", p.index, "error", err)
			}
			return nil
		})
	}
	_ = opening.Wait() // one bad partition does not stop the others
	removed := s.remove(update.GetDeletedTopicIds())

	s.mu.Lock()
	s.revision = max(s.revision, update.GetRevision())
	s.advanced.wake()
	s.mu.Unlock()

	if len(removed) > 0 {
		// If this is lost, the next watch repeats the deletion.
		_, _ = s.cfg.Controller.ConfirmDeletion(ctx, &leatv1.ConfirmDeletionRequest{NodeId: s.cfg.NodeID, TopicIds: removed})
	}
}

// assign takes in topics and partitions, and returns the partitions that are new.
func (s *SPU) assign(update *leatv1.WatchAssignmentsResponse) (added []*partition) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range update.GetTopics() {
		if s.topics[t.GetId()] == nil {
			s.topics[t.GetId()] = &topic{Topic: t, partitions: map[int32]*partition{}}
		}
	}
	for _, state := range update.GetPartitions() {
		t := s.topics[state.GetTopicId()]
		if t == nil {
			continue
		}
		p := t.partitions[state.GetIndex()]
		if p == nil {
			p = &partition{topic: t.Topic, index: state.GetIndex(), store: s.cfg.Store}
			t.partitions[p.index] = p
			added = append(added, p)
		}
		p.setRole(state.GetLeader() == s.cfg.NodeID, state.GetLeaderEpoch())
	}
	return added
}

// remove deletes topics' data, and returns those that are gone.
func (s *SPU) remove(ids []uint64) (removed []uint64) {
	for _, id := range ids {
		s.mu.Lock()
		t := s.topics[id]
		delete(s.topics, id)
		s.mu.Unlock()
		if t != nil {
			for _, p := range t.partitions {
				p.retire()
			}
		}
		if err := s.cfg.Store.RemoveTopic(id); err != nil {
			s.cfg.Logger.Error("cannot remove a deleted topic's data", "error", err)
			continue
		}
		removed = append(removed, id)
	}
	return removed
}

func (s *SPU) awaitRevision(ctx context.Context, revision uint64) error {
	for {
		s.mu.Lock()
		reached, advanced := s.revision >= revision, s.advanced.next()
		s.mu.Unlock()
		if reached {
			return nil
		}
		if err := await(ctx, advanced); err != nil {
			return err
		}
	}
}

// catchUp waits a while for the metadata that a client's route came from.
func (s *SPU) catchUp(ctx context.Context, route *leatv1.Route) {
	s.mu.RLock()
	behind := s.revision < route.GetRevision()
	s.mu.RUnlock()
	if behind {
		ctx, cancel := context.WithTimeout(ctx, catchUpTimeout)
		defer cancel()
		_ = s.awaitRevision(ctx, route.GetRevision()) // then lookups answer from what is known
	}
}

// lookUp returns an open partition that the caller may take the action on.
func (s *SPU) lookUp(ctx context.Context, action auth.Action, route *leatv1.Route, index int32) (*partition, error) {
	var p *partition
	s.mu.RLock()
	if t := s.topics[route.GetTopicId()]; t != nil {
		p = t.partitions[index]
	}
	s.mu.RUnlock()
	if p == nil {
		return nil, wire.NotLeader.Errorf("node %d does not hold that partition", s.cfg.NodeID)
	}
	if err := auth.Authorize(ctx, action, p.topic.GetName()); err != nil {
		return nil, err
	}
	return p, p.open()
}
