package node

import (
	"cmp"
	"context"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/leatstream/leat/internal/auth"
)

func (n *Node) admitRPC(ctx context.Context, method string) (_ context.Context, release func(), err error) {
	return n.admit(ctx, method, bearerToken(cmp.Or(metadata.ValueFromIncomingContext(ctx, "authorization")...)))
}

func (n *Node) identifyCall(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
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

func (n *Node) identifyStream(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	ctx, release, err := n.admitRPC(stream.Context(), info.FullMethod)
	if err != nil {
		return err
	}
	if auth.Token(ctx) == "" {
		defer release()
		return handle(service, identifiedStream{stream, ctx})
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
		handled <- handle(service, identifiedStream{stream, ctx})
	})
	select {
	case err := <-handled:
		return cmp.Or(revocation(ctx), err)
	case err := <-revoked:
		return err
	}
}

type identifiedStream struct {
	grpc.ServerStream
	ctx context.Context
}

func (s identifiedStream) Context() context.Context { return s.ctx }
