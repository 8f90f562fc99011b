package spu

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/spu/replica"
)

// truncateTimeout bounds a call's wait for replicas. They go on after it.
const truncateTimeout = 2 * time.Second

// Truncate returns once no in-sync replica has the records below the new starts.
func (s *SPU) Truncate(ctx context.Context, request *leatv1.TruncateRequest) (*leatv1.TruncateResponse, error) {
	starts := request.GetStarts()
	if err := auth.Authorize(ctx, auth.Manage, ""); err != nil {
		return nil, err
	}
	if len(starts) > maxPartitionsPerCall {
		return nil, wire.Invalid.Errorf("a call may truncate %d partitions, not %d", maxPartitionsPerCall, len(starts))
	}
	if err := s.catchUp(ctx, request.GetRoute()); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, truncateTimeout)
	defer cancel()

	// All begin before any is waited for, so that they share their syncs.
	response := &leatv1.TruncateResponse{Errors: map[int32]*leatv1.Error{}}
	begun := map[int32]*replica.Replica{}
	for _, index := range slices.Sorted(maps.Keys(starts)) {
		r, err := s.lookUp(ctx, auth.Describe, request.GetRoute(), index)
		if err == nil {
			err = truncate(r, starts[index])
		}
		if err != nil {
			response.Errors[index] = wire.ToProto(err)
		} else {
			begun[index] = r
		}
	}
	for index, r := range begun {
		if err := awaitTrimmed(ctx, r, starts[index]); err != nil {
			response.Errors[index] = wire.ToProto(err)
		}
	}
	return response, nil
}

func truncate(r *replica.Replica, start int64) error {
	if topic := r.Topic(); topic.GetOwner() != "" {
		return wire.Owned("topic", topic.GetName(), topic.GetOwner(), "be truncated")
	}
	return r.Truncate(start)
}

func awaitTrimmed(ctx context.Context, r *replica.Replica, start int64) error {
	for {
		progress, err := r.Progress()
		if err != nil || progress.Trimmed >= start {
			return err
		}
		if await(ctx, progress.Changed) != nil {
			return r.Errorf(wire.Unavailable, "an in-sync replica has yet to remove its records below offset %d", start)
		}
	}
}
