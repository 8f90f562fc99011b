package limit

import (
	"context"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/tap"

	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/wire"
)

// strangerCalls is how many calls a connection may have open before it shows a token.
const strangerCalls = 16

// ServerOptions are for a server on a GRPCPort. Identify must not wait, and has a call's
// connection welcomed if its token is known.
func (g *Guard) ServerOptions(identify func(ctx context.Context, method string)) []grpc.ServerOption {
	return []grpc.ServerOption{
		grpc.MaxHeaderListSize(MaxHeaderBytes),
		grpc.MaxConcurrentStreams(uint32(g.CallsPerConnection)),
		wire.CloseIdleAfter(g.IdleTime),
		// A tap refuses a call before it has a goroutine.
		grpc.InTapHandle(func(ctx context.Context, info *tap.Info) (context.Context, error) {
			c := connOf(ctx)
			if c.is() != stranger {
				return ctx, nil
			}
			if c.strangeCalls.enter(strangerCalls) {
				context.AfterFunc(ctx, c.strangeCalls.leave)
				return ctx, nil
			}
			if identify(metadata.NewIncomingContext(ctx, info.Header), info.FullMethodName); c.is() != stranger {
				return ctx, nil
			}
			return ctx, g.noted(c, wire.Busy.Errorf("a connection may have %d calls open until the node has accepted one: try again", strangerCalls))
		}),
	}
}

// Unread is a registrar whose unary calls reach the interceptors with an empty request,
// for InterceptCall to fill. gRPC would read and decode it before asking who is calling.
type Unread struct{ *grpc.Server }

// RegisterService implements grpc.ServiceRegistrar.
func (u Unread) RegisterService(desc *grpc.ServiceDesc, service any) {
	unread := *desc
	unread.Methods = slices.Clone(desc.Methods)
	for i, method := range desc.Methods {
		unread.Methods[i].Handler = func(service any, ctx context.Context, _ func(any) error, intercept grpc.UnaryServerInterceptor) (any, error) {
			return method.Handler(service, ctx, func(any) error { return nil }, intercept)
		}
	}
	u.Server.RegisterService(&unread, service)
}

// InterceptCall is for every unary call of a server that is Unread, once it is admitted.
func (g *Guard) InterceptCall(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	c, err := g.begin(ctx, info.FullMethod)
	if err != nil {
		return nil, err
	}
	defer c.finish()
	if err := c.RecvMsg(request); err != nil {
		return nil, err
	}
	reply, err := handle(c.ctx, request)
	if err != nil {
		return nil, err
	}
	encoded, _, err := c.encode(reply)
	return encoded, err
}

// InterceptStream is for every stream, once it is admitted. It leaves alone those
// between nodes: raft, pulses and replication never wait for a client.
func (g *Guard) InterceptStream(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	if auth.Needs(info.FullMethod) == auth.Peer {
		return handle(service, stream)
	}
	c, err := g.begin(stream.Context(), info.FullMethod)
	if err != nil {
		return err
	}
	defer c.finish()
	c.ServerStream = stream
	return handle(service, c)
}
