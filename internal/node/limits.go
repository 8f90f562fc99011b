package node

import (
	"context"
	"runtime"

	"google.golang.org/grpc"

	"github.com/leatstream/leat/internal/limit"
	"github.com/leatstream/leat/internal/transform"
	"github.com/leatstream/leat/storage"
)

func (n *Node) openGuard() error {
	limits, err := n.cfg.Limits.Fit(storage.ProcessFileLimit())
	n.guard = limit.NewGuard(limits, n.cfg.Pool, n.cfg.Logger, func(refusal error) { n.observer.Set.Refused(refusal) })
	n.routes.guard, n.cores = n.guard, transform.NewCores(runtime.GOMAXPROCS(0))
	return err
}

// grpcLimits are the guard's options for the gRPC server.
func (n *Node) grpcLimits() []grpc.ServerOption {
	return n.guard.ServerOptions(func(ctx context.Context, method string) {
		over, cancel := context.WithCancel(ctx)
		cancel() // so that nobody is asked about a token that the node does not know
		if _, release, err := n.admitRPC(over, method); err == nil {
			release()
		}
	})
}
