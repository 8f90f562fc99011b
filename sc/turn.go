package sc

import (
	"context"

	"github.com/leatstream/leat/internal/wire"
)

// A turn is a lock for a change of several transactions, whose wait ends with its call.
type turn chan struct{}

func newTurn() turn { return make(turn, 1) }

func (t turn) take(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return wire.Unavailable.Errorf("the call ended while it waited for another change: %v", context.Cause(ctx))
	}
}

func (t turn) release() { <-t }
