package node

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/limit"
	"github.com/leatstream/leat/internal/wire"
)

// admit is the way in to every RPC and route. It returns a context that has the caller,
// and that ends if the caller's token is revoked before release.
func (n *Node) admit(ctx context.Context, operation, token string) (_ context.Context, release func(), err error) {
	defer func(call context.Context) {
		if wire.Passing(err) {
			limit.PutOff(call)
		}
	}(ctx)
	if ctx, release, err = n.identify(ctx, operation, token); err != nil {
		return nil, nil, err
	}
	caller, known := auth.Caller(ctx)
	if !known {
		return ctx, release, nil
	}
	// An open node can tell other nodes only by what they ask for.
	needs := auth.Needs(operation)
	isNode := isFromNode(ctx) || caller.Unchecked && needs == auth.Peer
	if err := n.guard.Welcome(ctx, isNode); err != nil && needs != auth.Probe {
		release()
		return nil, nil, n.guard.Refuse(ctx, err)
	}
	return ctx, release, nil
}

// identify is the part of admit that says who is calling, and whether they may.
func (n *Node) identify(ctx context.Context, operation, token string) (_ context.Context, release func(), err error) {
	release = func() {}
	switch {
	case n.keyring == nil:
		return auth.WithPrincipal(ctx, auth.Anyone()), release, nil
	case auth.Needs(operation) == auth.Probe:
		return ctx, release, nil
	case isFromNode(ctx) && token == auth.StateReaderWord:
		ctx = auth.WithPrincipal(ctx, auth.StateReader())
	case isFromNode(ctx):
		ctx = auth.WithPrincipal(ctx, auth.Principal{Name: "a node", Node: true})
	default:
		if ctx, release, err = n.keyring.Admit(ctx, token); err != nil {
			return nil, nil, err
		}
	}
	if err := auth.AuthorizeOperation(ctx, operation); err != nil {
		release()
		return nil, nil, err
	}
	return ctx, release, nil
}

// bearerToken returns the token in an authorization header. A header of another
// form is returned whole, so that its sender is told more than that it is missing.
func bearerToken(header string) string {
	if scheme, token, _ := strings.Cut(header, " "); strings.EqualFold(scheme, "bearer") {
		return strings.TrimSpace(token)
	}
	return header
}

// revocation returns why a call's token has ended the call, or nil.
func revocation(ctx context.Context) error {
	if cause := context.Cause(ctx); errors.Is(cause, wire.Unauthenticated) {
		return cause
	}
	return nil
}

func (n *Node) admitRPC(ctx context.Context, method string) (_ context.Context, release func(), err error) {
	return n.admit(ctx, method, bearerToken(cmp.Or(metadata.ValueFromIncomingContext(ctx, "authorization")...)))
}

func (n *Node) admitCall(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	admitted, release, err := n.admitRPC(ctx, info.FullMethod)
	if err != nil {
		return nil, err
	}
	defer release()
	if auth.Needs(info.FullMethod) == auth.Manage {
		// A change that has begun runs to its end, so that its caller learns the outcome:
		// even one that revokes the caller's own token.
		caller, _ := auth.Caller(admitted)
		return handle(context.WithValue(auth.WithPrincipal(ctx, caller), admittedKey{}, admitted), request)
	}
	reply, err := handle(admitted, request)
	if err != nil {
		return nil, cmp.Or(revocation(admitted), err)
	}
	return reply, nil
}

// admittedKey leads from a change's context to the one that a revocation ends.
type admittedKey struct{}

// refuseRevoked comes once the request has been read, which its sender can put off.
func refuseRevoked(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	admitted, _ := ctx.Value(admittedKey{}).(context.Context)
	if err := revocation(cmp.Or(admitted, ctx)); err != nil {
		return nil, err
	}
	return handle(ctx, request)
}

func (n *Node) admitStream(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	ctx, release, err := n.admitRPC(stream.Context(), info.FullMethod)
	if err != nil {
		return err
	}
	if auth.Token(ctx) == "" {
		defer release()
		return handle(service, admittedStream{stream, ctx})
	}

	// Only returning to gRPC frees a handler that is blocked in Recv or Send, so on
	// a revocation this returns first.
	handled, revoked := make(chan error, 1), make(chan error, 1)
	defer context.AfterFunc(ctx, func() {
		if err := revocation(ctx); err != nil {
			revoked <- err
		}
	})()
	n.handlers.Go(func() {
		defer release()
		handled <- handle(service, admittedStream{stream, ctx})
	})
	select {
	case err := <-handled:
		return cmp.Or(revocation(ctx), err)
	case err := <-revoked:
		return err
	}
}

type admittedStream struct {
	grpc.ServerStream
	ctx context.Context
}

func (s admittedStream) Context() context.Context { return s.ctx }
