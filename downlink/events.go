package downlink

import (
	"context"
	"iter"
)

// Events is a downlink to a command lane, which holds nothing.
type Events[T any] struct{ link }

// OpenEvents returns a downlink that gets the commands which the lane takes from then on, through
// any node. Close it when done.
func OpenEvents[T any](ctx context.Context, c *Client, node, lane string) (*Events[T], error) {
	e := &Events[T]{link: link{unread: newBacklog()}}
	if err := e.open(ctx, c, address{node, lane}, eventLane); err != nil {
		return nil, err
	}
	return e, nil
}

// Commands yields each command once, in order. Run one loop at a time: the next goes on where it stopped.
//
// The loop may go on after the error of a command that does not fit T, and after ErrMissed, which
// stands for a lost connection or for more than 32 MiB left unread. It ends with an error if ctx
// does or the downlink fails, and without one at Close.
func (e *Events[T]) Commands(ctx context.Context) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		drain(ctx, &e.link, nil, e.unread, yield, func(c *change) (T, error) {
			if c.isGap {
				return *new(T), ErrMissed
			}
			return decode[T](c.now)
		})
	}
}
