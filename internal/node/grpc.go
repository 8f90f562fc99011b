package node

import (
	"errors"
	"net"
	"slices"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection"

	"github.com/leatstream/leat/internal/limit"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

func (n *Node) serveGRPC(ports ...net.Listener) {
	server := limit.Unread{Server: wire.NewServer(n.cfg.Pool, append(slices.Concat(n.grpcLimits(), wire.ServeWith(n.tls.grpc)),
		grpc.ChainUnaryInterceptor(n.observer.watchCall, n.admitCall, n.vetCall, n.guard.InterceptCall, refuseRevoked, n.audit, n.gateway.Intercept),
		grpc.ChainStreamInterceptor(n.observer.watchStream, n.admitStream, n.vetStream, n.guard.InterceptStream),
		grpc.UnknownServiceHandler(n.late.handle))...)}
	n.server = server.Server
	n.gateway.Serve(server)
	leatv1.RegisterPresenceServer(server, n.beacon)
	if n.unit != nil {
		n.unit.Serve(server)
	}
	grpc_health_v1.RegisterHealthServer(server, n.health)
	reflection.Register(withLate{server, &n.late})

	var serving sync.WaitGroup
	for _, port := range ports {
		serving.Go(func() {
			if err := server.Serve(port); err != nil && !errors.Is(err, grpc.ErrServerStopped) {
				n.setReady(false)
				n.cfg.Logger.Error("the gRPC port has failed", "error", err)
			}
		})
	}
	// Streams never end by themselves, so there is nothing to wait for. Clients
	// repeat what was cut short, and that is safe.
	n.stopServing = func() {
		server.Stop()
		serving.Wait()
		n.handlers.Wait()
	}
}

// setReady tells the probes of both ports.
func (n *Node) setReady(ready bool) {
	status := grpc_health_v1.HealthCheckResponse_NOT_SERVING
	if ready {
		status = grpc_health_v1.HealthCheckResponse_SERVING
	}
	n.ready.Store(ready)
	n.health.SetServingStatus("", status)
}
