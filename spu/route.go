package spu

import (
	"context"
	"sync"
	"time"

	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/spu/replica"
)

// catchUpTimeout bounds a request's wait for metadata that its client has seen.
const catchUpTimeout = 2 * time.Second

// A revision is how far the node has followed the controller.
type revision struct {
	mu       sync.Mutex
	reached  uint64
	missed   bool // a wait has timed out since then, so others need not begin
	advanced wire.Broadcast
}

func (r *revision) advance(to uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.reached, r.missed = to, false
	r.advanced.Wake()
}

func (r *revision) current() uint64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.reached
}

// AwaitRevision returns once the node has acted on the metadata up to a revision.
func (s *SPU) AwaitRevision(ctx context.Context, wanted uint64) error {
	ctx, cancel := s.within(ctx)
	defer cancel(nil)
	for r := &s.revision; ; {
		r.mu.Lock()
		reached, advanced := r.reached >= wanted, r.advanced.Next()
		r.mu.Unlock()
		if reached {
			return nil
		}
		if err := await(ctx, advanced); err != nil {
			return err
		}
	}
}

// catchUp waits a while for the metadata that a client's route came from. After an
// error the node may still serve, but may also have been deposed without knowing.
func (s *SPU) catchUp(ctx context.Context, route *leatv1.Route) error {
	r := &s.revision
	r.mu.Lock()
	behind, hopeless := r.reached < route.GetRevision(), r.missed
	r.mu.Unlock()
	if !behind {
		return nil
	}
	if !hopeless {
		wait, cancel := context.WithTimeout(ctx, catchUpTimeout)
		defer cancel()
		if s.AwaitRevision(wait, route.GetRevision()) == nil {
			return nil
		}
		r.mu.Lock()
		r.missed = r.missed || ctx.Err() == nil
		r.mu.Unlock()
	}
	return wire.Unavailable.Errorf("the node has fallen behind the controller")
}

// lookUp is find, but refuses a topic that is being restored.
func (s *SPU) lookUp(ctx context.Context, action auth.Action, route *leatv1.Route, index int32) (*replica.Replica, error) {
	r, err := s.find(ctx, action, route, index)
	if err == nil && r.Topic().GetRestoring() {
		return nil, r.Errorf(wire.Unavailable, "it is being restored from a backup")
	}
	return r, err
}

// find returns a replica that the caller may take the action on. One of a topic that
// the caller may not even describe is as good as missing.
func (s *SPU) find(ctx context.Context, action auth.Action, route *leatv1.Route, index int32) (*replica.Replica, error) {
	if !s.started.Load() {
		return nil, errStarting
	}
	r := s.replicas.Replica(route.GetTopicId(), index)
	if r != nil {
		topic := r.Topic().GetName()
		err := auth.Authorize(ctx, action, topic)
		if err == nil {
			r.AwaitOpen(ctx)
			return r, nil
		}
		s.cfg.Observer.Refused(ctx, err)
		if auth.Authorize(ctx, auth.Describe, topic) == nil {
			return nil, err
		}
	}
	return nil, wire.NotLeader.Errorf("node %d does not hold that partition", s.self.GetNodeId())
}

// awaitCommitted returns the committed offset once it has reached offset.
func awaitCommitted(ctx context.Context, r *replica.Replica, offset int64) (int64, error) {
	for {
		progress, err := r.Progress()
		if err != nil || progress.Committed >= offset {
			return progress.Committed, err
		}
		if err := r.Log().Err(); err != nil {
			return 0, r.ExplainRead(err)
		}
		if err := await(ctx, progress.Changed); err != nil {
			return 0, err
		}
	}
}
