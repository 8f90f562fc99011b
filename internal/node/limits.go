package node

import (
	"context"
	"runtime"

	"google.golang.org/grpc"

	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/limit"
	"github.com/leatstream/leat/internal/transform"
	"github.com/leatstream/leat/internal/wire"
	"github.com/leatstream/leat/storage"
)

func (n *Node) openGuard() error {
	limits, err := n.cfg.Limits.Fit(storage.ProcessFileLimit())
	n.guard = limit.NewGuard(limits, n.cfg.Pool, n.cfg.Logger, func(refusal error) { n.observer.Set.Refused(refusal) })
	n.cores = transform.NewCores(runtime.GOMAXPROCS(0))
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
