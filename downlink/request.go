package downlink

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/leatstream/leat/internal/agent/recon"
	"github.com/leatstream/leat/internal/agent/warp"
	"github.com/leatstream/leat/internal/wire"
)

// An address names a lane.
type address struct{ node, lane string }

func (a address) String() string { return fmt.Sprintf("lane %q of %q", a.lane, a.node) }

func (a address) message(tag warp.Tag, body recon.Value) []byte {
	return warp.Append(nil, warp.Envelope{Tag: tag, Node: a.node, Lane: a.lane, Body: body})
}

// A request is done once its commands, if it has any, are stored, and the lane's downlink, if
// there is one, has all that was committed before then.
type request struct {
	address
	commands [][]byte
	made     time.Time
	done     chan error
}

func newRequest(a address) *request { return &request{address: a, done: make(chan error, 1)} }

func (r *request) add(body recon.Value) {
	r.commands = append(r.commands, r.message(warp.Command, body))
}

func (a address) check() error {
	if a.node == "" || a.lane == "" || recon.Text(a.node).Text() != a.node || recon.Text(a.lane).Text() != a.lane {
		return wire.Invalid.Errorf("there can be no %s; name a node and a lane in UTF-8, such as /unit/0 and cart", a)
	}
	return nil
}

func (c *Client) do(ctx context.Context, r *request) error {
	if err := errors.Join(r.check(), context.Cause(ctx)); err != nil {
		return err
	}
	r.made = time.Now()
	c.mu.Lock()
	c.waiting = append(c.waiting, r)
	c.mu.Unlock()
	c.work.Raise()

	var cause error
	select {
	case err := <-r.done:
		return err
	case <-ctx.Done():
		cause = context.Cause(ctx)
	case <-c.life.Done():
		cause = context.Cause(c.life)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if at := slices.Index(c.waiting, r); at >= 0 {
		c.waiting = slices.Delete(c.waiting, at, at+1)
	} else if len(r.commands) > 0 {
		return &unsureError{r.address, cause}
	}
	return cause
}

// An unsureError is that of commands that were sent and never confirmed.
type unsureError struct {
	address
	cause error
}

func (e *unsureError) Error() string {
	return fmt.Sprintf("the write to %s may or may not have been stored: %v", e.address, e.cause)
}

// Is leaves out the cause, unless that is the caller's own: ErrUnavailable would promise that nothing was written.
func (e *unsureError) Is(target error) bool {
	return target == ErrOutcomeUnknown || (target == context.Canceled || target == context.DeadlineExceeded) && errors.Is(e.cause, target)
}

// expire fails the requests that have waited too long for a node.
func (c *Client) expire(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waiting = slices.DeleteFunc(c.waiting, func(r *request) bool {
		expired := time.Since(r.made) >= c.timeout
		if expired {
			r.done <- wire.Unavailable.Errorf("no node has answered for %s: %v", c.timeout, cause)
		}
		return expired
	})
}
