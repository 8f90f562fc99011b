package client

import (
	"context"
	"errors"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/peer"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// refusalTime is ample for a node with no quorum to say so.
const refusalTime = time.Second

// attemptAny makes one attempt at a call that any node can take, and has the next
// go elsewhere if this node was no help.
func (c *Client) attemptAny(ctx context.Context, patience time.Duration, do call) (address string, err error) {
	address = c.nodes.pick()
	err = c.attempt(ctx, address, patience, do)
	if wire.Passing(err) || err != nil && ctx.Err() != nil {
		c.nodes.passOver(address)
	}
	return address, err
}

// retry repeats attempt until it gets an answer or time runs out.
func (c *Client) retry(ctx context.Context, attempt func(ctx context.Context, patience time.Duration) error) error {
	limited, cancel := withLimit(ctx, c.timeout, c.unreachable())
	defer cancel()
	var last error // an excuse if there has been one, since that says more than a silence
	patience := firstPatience
	for backoff := (wire.Backoff{}); ; {
		began := time.Now()
		err := attempt(limited, patience)
		if !wire.Passing(err) && (err == nil || limited.Err() == nil || !errors.Is(err, context.Cause(limited))) {
			return err
		}
		if isExcuse(err) || !isExcuse(last) && limited.Err() == nil {
			last = err
		}
		if time.Since(began) > patience {
			patience += time.Second // it may be the link that is slow
		}
		if backoff.Wait(limited) {
			continue
		}
		if isExcuse(last) && ctx.Err() == nil {
			if errors.Is(last, wire.Busy) {
				return last
			}
			return wire.Unavailable.Errorf("%v", last)
		}
		return gaveUp(context.Cause(limited), last)
	}
}

// An adminMethod is a method of leatv1.AdminClient.
type adminMethod[Request, Response any] func(leatv1.AdminClient, context.Context, Request, ...grpc.CallOption) (Response, error)

// query makes an admin call that changes nothing.
func query[Request, Response any](ctx context.Context, c *Client, method adminMethod[Request, Response], request Request) (Response, error) {
	response, _, err := queryAny(ctx, c, method, request)
	return response, err
}

// queryAny is query, and also says which node answered.
func queryAny[Request, Response any](ctx context.Context, c *Client, method adminMethod[Request, Response], request Request) (response Response, address string, err error) {
	err = c.retry(ctx, func(ctx context.Context, patience time.Duration) (err error) {
		address, err = c.attemptAny(ctx, patience, func(ctx context.Context, conn *grpc.ClientConn) (err error) {
			response, err = method(leatv1.NewAdminClient(conn), ctx, request)
			return err
		})
		return err
	})
	return response, address, err
}

// command makes an admin call that changes something. If an attempt may have taken
// effect and no later one got a final answer, the error is an ErrOutcomeUnknown.
func command[Request, Response any](ctx context.Context, c *Client, method adminMethod[Request, Response], request Request) (Response, error) {
	var maybeDone, maybeDoneEarlier bool
	var refused error
	lastCall := time.Now().Add(c.timeout - min(c.timeout/2, refusalTime))
	response, err := query(ctx, c, func(admin leatv1.AdminClient, ctx context.Context, request Request, _ ...grpc.CallOption) (response Response, err error) {
		if refused != nil && !maybeDone && time.Now().After(lastCall) {
			return response, refused // an attempt that was cut short would leave the outcome unknown
		}
		var reached peer.Peer
		maybeDoneEarlier = maybeDone
		response, err = method(admin, ctx, request, grpc.Peer(&reached))
		if outcome := fromCall(ctx, err); isExcuse(outcome) && !errors.Is(outcome, wire.OutcomeUnknown) {
			refused = err
		} else if reached.Addr != nil {
			maybeDone = true
		}
		return response, err
	}, request)
	_, answered := errors.AsType[*wire.Error](err)
	shutOut := maybeDoneEarlier && errors.Is(err, wire.Unauthenticated) // and so never told what became of it
	if err != nil && maybeDone && (!answered || wire.Passing(err) || shutOut) {
		err = unknown(err)
	}
	return response, err
}
