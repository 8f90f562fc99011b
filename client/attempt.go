package client

import (
	"context"
	"errors"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	"github.com/leatstream/leat/internal/wire"
)

// firstPatience is how long a node has to show that it is alive.
const firstPatience = 2 * time.Second

// A call is one request to a node. It returns gRPC's own error.
type call func(context.Context, *grpc.ClientConn) error

// attempt makes a call, which may take as long as it needs while the node keeps
// showing that it is alive and in touch with the controllers.
func (c *Client) attempt(ctx context.Context, address string, patience time.Duration, do call) error {
	conn, err := c.conn(address)
	if err != nil {
		return err
	}
	var probing sync.WaitGroup
	defer probing.Wait()
	ctx, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	probing.Go(func() { abandon(c.probe(ctx, address, patience)) })
	return fromCall(ctx, do(ctx, conn))
}

// probe returns once ctx ends, or with a reason not to wait for the node any more.
func (c *Client) probe(ctx context.Context, address string, patience time.Duration) error {
	for began := time.Now(); wire.Pause(ctx, patience/4); {
		asking, cancel := withPatience(ctx, address, patience)
		response, err := c.listNodes(asking, address)
		cancel()
		if isSilence(err) {
			return err
		}
		if response.GetNoQuorum() && time.Since(began) > patience {
			return wire.OutcomeUnknown.Errorf("the controllers have no quorum, as far as the node at %s can tell", address)
		}
	}
	return nil
}

// withPatience ends a context with a silence.
func withPatience(ctx context.Context, address string, patience time.Duration) (context.Context, context.CancelFunc) {
	return withLimit(ctx, patience, silencef("the node at %s did not answer for %s", address, patience))
}

// withLimit is context.WithTimeoutCause with no deadline. gRPC would pass one on,
// and the node's "deadline exceeded" could then arrive before the cause is set.
func withLimit(ctx context.Context, limit time.Duration, cause error) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(limit, func() { cancel(cause) })
	return ctx, func() {
		timer.Stop()
		cancel(nil)
	}
}

// A silence is an ErrUnavailable that no node has uttered, so it says nothing of
// what a node has done, or why.
type silence struct{ error }

func (s silence) Unwrap() error { return s.error }

func silencef(format string, args ...any) error {
	return silence{wire.Unavailable.Errorf(format, args...)}
}

func isSilence(err error) bool {
	_, ok := errors.AsType[silence](err)
	return ok
}

// isExcuse reports whether an error is the cluster's own reason to try again later.
func isExcuse(err error) bool { return wire.Passing(err) && !isSilence(err) }

// fromCall is wire.FromStatus, with a broken connection marked as a silence.
func fromCall(ctx context.Context, err error) error {
	plain := wire.FromStatus(ctx, err)
	if wire.Passing(plain) && ctx.Err() == nil && len(status.Convert(err).Details()) == 0 {
		return silence{plain}
	}
	return plain
}
