package spu

import (
	"context"
	"slices"
	"time"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

const (
	// callTimeout bounds a call to the controller that is made again if it fails.
	callTimeout = 3 * time.Second
	// changesPerCall is as many as the controller takes at once.
	changesPerCall = 4096
)

// follow applies the controller's assignments, from a revision on, until ctx ends.
// While it cannot reach the controller, partitions go on as they are.
func (s *SPU) follow(ctx context.Context, revision uint64) {
	dialers := dialers{}
	for backoff := (wire.Backoff{}); ; {
		err := s.watch(ctx, func(update *leatv1.WatchAssignmentsResponse) error {
			// The rest of such a watch builds on this update, so it is of no use either.
			if update.GetRevision() < revision {
				return wire.NotLeader.Errorf("that controller is behind this node")
			}
			revision = update.GetRevision()
			backoff.Reset()
			return s.apply(ctx, update, dialers)
		})
		if !backoff.Wait(ctx) {
			return
		}
		s.cfg.Logger.Debug("watching the controller again", "error", err)
	}
}

func (s *SPU) watch(ctx context.Context, take func(*leatv1.WatchAssignmentsResponse) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := s.cfg.Controller.WatchAssignments(ctx, &leatv1.WatchAssignmentsRequest{NodeId: s.self.GetNodeId()})
	for err == nil {
		var update *leatv1.WatchAssignmentsResponse
		if update, err = stream.Recv(); err == nil {
			err = take(update)
		}
	}
	return err
}

func (s *SPU) apply(ctx context.Context, update *leatv1.WatchAssignmentsResponse, dialers dialers) error {
	if nodes := update.GetNodes(); len(nodes) > 0 {
		dialers.follow(ctx, s, nodes)
	}
	if known := update.GetGenerations(); known != nil { // before this node leads anything by the same update
		s.fence.known.Store(known)
	}
	if err := s.replicas.Apply(update); err != nil {
		s.end(err)
		close(s.superseded)
		return err
	}
	s.revision.advance(update.GetRevision())
	return nil
}

// doChores opens and removes logs. If the controller does not hear that a topic is gone,
// the next watch repeats the deletion.
func (s *SPU) doChores(ctx context.Context) {
	if removed := s.replicas.DoChores(); len(removed) > 0 {
		s.spawn(func() {
			ctx, cancel := context.WithTimeout(ctx, callTimeout)
			defer cancel()
			_, _ = s.cfg.Controller.ConfirmDeletion(ctx, &leatv1.ConfirmDeletionRequest{NodeId: s.self.GetNodeId(), TopicIds: removed})
		})
	}
}

func (s *SPU) keepDoingChores(ctx context.Context, due wire.Signal) {
	for await(ctx, due) == nil {
		s.doChores(ctx)
	}
}

// ask passes on the replicas' requests. Those that gather during one call share the next.
func (s *SPU) ask(ctx context.Context, asking wire.Signal) {
	for await(ctx, asking) == nil {
		for changes := range slices.Chunk(s.replicas.Requests(), changesPerCall) {
			call, cancel := context.WithTimeout(ctx, callTimeout)
			_, err := s.cfg.Controller.ChangePartitions(call, &leatv1.ChangePartitionsRequest{
				NodeId: s.self.GetNodeId(), Incarnation: s.self.GetIncarnation(), Changes: changes,
			})
			cancel()
			if err != nil {
				s.cfg.Logger.Debug("the replicas will ask the controller again", "error", err)
			}
		}
	}
}
