package sc

import (
	"context"
	"time"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/policy"
)

// heartbeat notes that a member lives, and waits a while for a share that is later than
// the one it has. It returns nil if none comes.
func (co *coordinator) heartbeat(ctx context.Context, ref *leatv1.ConsumerRef, memberID string, generation uint64) (*leatv1.Share, error) {
	timeout := time.After(pollTime)
	for news := (<-chan struct{})(co.attendance.loaded); ; {
		select {
		case <-news:
		case <-timeout:
			return nil, nil
		case <-co.spell.Done():
			return nil, co.deposed()
		case <-ctx.Done():
			return nil, wire.Unavailable.Errorf("the heartbeat ended before its answer: %v", context.Cause(ctx))
		}
		var share *leatv1.Share
		if share, news = co.attendance.hear(ref, memberID); share == nil {
			return co.fate(ctx, ref, memberID)
		}
		if share.GetGeneration() > generation {
			return share, nil
		}
	}
}

// fate says what became of a member that is absent, which a deposed leader cannot (C1).
func (co *coordinator) fate(ctx context.Context, ref *leatv1.ConsumerRef, memberID string) (*leatv1.Share, error) {
	view, err := co.store.Read(ctx)
	if err != nil {
		return nil, err
	}
	return policy.Share(view, ref, memberID)
}

func (co *coordinator) deposed() error {
	return wire.NotLeader.Errorf("node %d no longer leads the controllers", co.self.GetId())
}
