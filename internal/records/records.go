// Package records is the Records gRPC service, through which a generated stub is a whole
// client. It encodes and decodes records itself, as protobuf's own code would allocate for each.
package records

import (
	"context"
	"errors"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/service"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// maxMessageBytes keeps an error within the 8 KiB of trailers that gRPC clients take.
const maxMessageBytes = 1000

type server struct {
	*service.Host
	pool    wire.Pool
	readers readers
}

// Serve adds the service to a node.
func Serve(host *service.Host) error {
	s := &server{Host: host}
	host.GRPC.RegisterService(&grpc.ServiceDesc{
		ServiceName: leatv1.Records_ServiceDesc.ServiceName,
		Metadata:    leatv1.Records_ServiceDesc.Metadata,
		Methods: []grpc.MethodDesc{
			unary("Send", s.send),
			unary("NewProducer", s.newProducer),
			unary("Fetch", s.fetch),
			unary("Commit", s.commit),
		},
		Streams: []grpc.StreamDesc{
			{StreamName: "SendStream", Handler: streamed(s.sendStream), ServerStreams: true, ClientStreams: true},
			{StreamName: "Subscribe", Handler: streamed(s.subscribe), ServerStreams: true},
		},
	}, nil)
	return nil
}

// unary has no use for an interceptor, as a node admits a service's calls before it looks them up.
func unary(name string, handle func(ctx context.Context, receive func(any) error) (any, error)) grpc.MethodDesc {
	return grpc.MethodDesc{MethodName: name, Handler: func(_ any, ctx context.Context, receive func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
		reply, err := handle(ctx, receive)
		return reply, asStatus(ctx, err)
	}}
}

func streamed(handle func(grpc.ServerStream) error) grpc.StreamHandler {
	return func(_ any, stream grpc.ServerStream) error { return asStatus(stream.Context(), handle(stream)) }
}

// clientFor lends the caller's client. Leaders check rights too, but only after a chain has run.
func (s *server) clientFor(ctx context.Context, action auth.Action, topic string) (_ *client.Client, release func(), err error) {
	if err := authorize(ctx, action, topic); err != nil {
		return nil, nil, err
	}
	return s.Client(ctx)
}

func authorize(ctx context.Context, action auth.Action, topic string) error {
	if topic == "" {
		return wire.Invalid.Errorf("the request names no topic: set its field topic")
	}
	return auth.Authorize(ctx, action, topic)
}

// asStatus gives any error the code of its reason.
func asStatus(ctx context.Context, err error) error {
	var reason wire.Reason
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil && errors.As(context.Cause(ctx), &reason):
		return context.Cause(ctx)
	case ctx.Err() != nil:
		return status.FromContextError(ctx.Err()).Err()
	case errors.As(err, &reason):
		return reason.Errorf("%s", shortened(err))
	case errors.Is(err, client.ErrClosed):
		return wire.Unavailable.Errorf("this node is stopping; try another")
	}
	return err
}

func shortened(err error) string {
	message := err.Error()
	if len(message) > maxMessageBytes {
		message = message[:maxMessageBytes] + "..."
	}
	return strings.ToValidUTF8(message, "\uFFFD")
}
