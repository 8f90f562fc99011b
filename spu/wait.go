package spu

import "context"

func await(ctx context.Context, ready <-chan struct{}) error {
	select {
	case <-ready:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// A limiter has as many places as its capacity.
type limiter chan struct{}

func (l limiter) enter(ctx context.Context) error {
	select {
	case l <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (l limiter) leave() { <-l }

func (l limiter) full() bool { return len(l) == cap(l) }
