package transform

import (
	"context"
	"time"
)

// stream is the Stream of one of a chain's steps.
type stream struct {
	chain  *Chain
	module Module
}

func (s stream) Arrived() time.Time { return s.chain.arrived }

func (s stream) Away(ctx context.Context, wait func()) error {
	s.chain.seat.leave()
	wait()
	if err := ctx.Err(); err != nil {
		return err
	}
	return s.chain.seat.take(ctx, s.module)
}
