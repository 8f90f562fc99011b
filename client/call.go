package client

import (
	"context"
	"errors"

	"google.golang.org/grpc"
	"google.golang.org/grpc/peer"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A target is the node that an attempt at an admin call goes to.
type target struct {
	address string
	admin   leatv1.AdminClient
}

// callSeed makes one attempt at an admin call, and moves on to the next seed if
// this one gave no answer.
func (c *Client) callSeed(ctx context.Context, call func(context.Context, target) error) error {
	c.mu.Lock()
	seed := c.seed
	c.mu.Unlock()
	conn, err := c.conn(c.seeds[seed])
	if err != nil {
		return err
	}
	err = wire.FromStatus(ctx, call(ctx, target{c.seeds[seed], leatv1.NewAdminClient(conn)}))
	if wire.Passing(err) || ctx.Err() != nil {
		c.mu.Lock()
		c.seed = (seed + 1) % len(c.seeds)
		c.mu.Unlock()
	}
	return err
}

// retry repeats attempt until it gets an answer or time runs out.
func (c *Client) retry(ctx context.Context, attempt func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, c.timeout, c.unreachable())
	defer cancel()
	for backoff := (wire.Backoff{}); ; {
		err := attempt(ctx)
		if !wire.Passing(err) {
			return err
		}
		if !backoff.Wait(ctx) {
			return gaveUp(context.Cause(ctx), err)
		}
	}
}

// An adminMethod is a method of leatv1.AdminClient.
type adminMethod[Request, Response any] func(leatv1.AdminClient, context.Context, Request, ...grpc.CallOption) (Response, error)

// query makes an admin call that changes nothing.
func query[Request, Response any](ctx context.Context, c *Client, method adminMethod[Request, Response], request Request) (response Response, err error) {
	err = c.retry(ctx, func(ctx context.Context) error {
		return c.callSeed(ctx, func(ctx context.Context, to target) (err error) {
			response, err = method(to.admin, ctx, request)
			return err
		})
	})
	return response, err
}

// command makes an admin call that changes something. If a node may have heard
// it and none has answered, the error is an ErrOutcomeUnknown.
func command[Request, Response any](ctx context.Context, c *Client, method adminMethod[Request, Response], request Request) (Response, error) {
	var reached peer.Peer
	response, err := query(ctx, c, func(admin leatv1.AdminClient, ctx context.Context, request Request, _ ...grpc.CallOption) (Response, error) {
		return method(admin, ctx, request, grpc.Peer(&reached))
	}, request)
	_, answered := errors.AsType[*wire.Error](err)
	if err != nil && reached.Addr != nil && (!answered || wire.Passing(err)) {
		err = unknown(err)
	}
	return response, err
}
