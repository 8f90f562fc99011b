package spu

import "context"

// A broadcast wakes everyone who waits for some state to change. It is guarded
// by that state's lock, and the zero value is ready to use.
type broadcast struct{ changed chan struct{} }

// next returns a channel that is closed at the next change.
func (b *broadcast) next() <-chan struct{} {
	if b.changed == nil {
		b.changed = make(chan struct{})
	}
	return b.changed
}

func (b *broadcast) wake() {
	if b.changed != nil {
		close(b.changed)
		b.changed = nil
	}
}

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
