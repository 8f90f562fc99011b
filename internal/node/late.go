package node

import (
	"path"
	"strings"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/reflection"
	"google.golang.org/grpc/status"

	"github.com/leatstream/leat/internal/wire"
)

// lateServices are registered with a server that already serves, which gRPC itself
// does not allow. A node has to answer its peers before it can open its controller.
type lateServices struct {
	handlers sync.Map // a func(grpc.ServerStream) error for each full method name
}

// RegisterService implements grpc.ServiceRegistrar.
func (l *lateServices) RegisterService(desc *grpc.ServiceDesc, service any) {
	prefix := "/" + desc.ServiceName + "/"
	for _, method := range desc.Methods {
		l.handlers.Store(prefix+method.MethodName, func(stream grpc.ServerStream) error {
			reply, err := method.Handler(service, stream.Context(), stream.RecvMsg, nil)
			if err != nil {
				return err
			}
			return stream.SendMsg(reply)
		})
	}
	for _, method := range desc.Streams {
		l.handlers.Store(prefix+method.StreamName, func(stream grpc.ServerStream) error { return method.Handler(service, stream) })
	}
}

// withLate has reflection list the late services too.
type withLate struct {
	reflection.GRPCServer
	late *lateServices
}

func (s withLate) GetServiceInfo() map[string]grpc.ServiceInfo {
	services := s.GRPCServer.GetServiceInfo()
	for method := range s.late.handlers.Range {
		services[path.Dir(method.(string))[1:]] = grpc.ServiceInfo{} // reflection needs only the name
	}
	return services
}

// handle takes the calls for which the server has no service.
func (l *lateServices) handle(_ any, stream grpc.ServerStream) error {
	method, _ := grpc.MethodFromServerStream(stream)
	if handler, ok := l.handlers.Load(method); ok {
		return handler.(func(grpc.ServerStream) error)(stream)
	}
	if strings.HasPrefix(method, "/leat.") && !strings.HasPrefix(method, "/leat.v1.Admin/") {
		return wire.Unavailable.Errorf("this node is still starting, or has no role that serves %s", method)
	}
	return status.Errorf(codes.Unimplemented, "unknown method %s", method)
}
