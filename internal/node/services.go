package node

import (
	"context"
	"net"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/budget"
	"github.com/leatstream/leat/internal/service"
	"github.com/leatstream/leat/internal/task"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

var errNotReady = wire.Unavailable.Errorf("this node is starting or stopping; try again, or another node")

// openServices has the services add their calls and routes to the ports.
func (n *Node) openServices() error {
	host := &service.Host{
		GRPC:         &n.late,
		Handle:       n.routes.Handle,
		Share:        n.routes.Share,
		HandleSocket: n.routes.HandleSocket,
		WordErrors:   n.routes.WordErrors,
		StateReader:  n.connectAsStateReader,
		Definitions:  n.definitions,
		Started:      n.started,
		RunTasks:     func(kind task.Kind) { n.taskKinds = append(n.taskKinds, kind) },
		Engine:       n.cfg.Engine,
		Cores:        n.cores,
		Registries:   n.cfg.Registries,
		Requests:     n.guard.ServiceRequests(),
		Memory:       n.guard.Memory,
		Logger:       n.cfg.Logger,
		Meters:       n.meters,
		Metrics:      n.observer.Set,
		Draining:     n.draining,
		Go:           n.background.Go,
		Callers:      service.NewCallers(n.connectAs, budget.NewClients(n.guard.Memory, n.guard.StallTime), n.guard.CallsPerConnection),
	}
	n.onClose(func() error { host.Close(); n.background.Wait(); return nil })
	n.routes.Handle("GET /metrics", n.observer.Set)
	for _, open := range n.cfg.Services {
		if err := open(host); err != nil {
			return err
		}
	}
	return nil
}

func (n *Node) definitions(kind string) service.DefinitionSource {
	n.definitionKinds = append(n.definitionKinds, kind)
	return func(ctx context.Context, version uint64, wait bool) (*leatv1.SyncDefinitionsResponse, error) {
		if !n.ready.Load() {
			return nil, errNotReady
		}
		resp, err := leatv1.NewPeerClient(n.link).SyncDefinitions(ctx, &leatv1.SyncDefinitionsRequest{NodeId: n.ID(), Kind: kind, Version: version, Wait: wait})
		return resp, wire.FromStatus(ctx, err)
	}
}

// connectAs returns a client that has a token's rights, and none of the node's.
func (n *Node) connectAs(ctx context.Context, token string, options ...client.Option) (*client.Client, error) {
	return n.connect(ctx, token, append(options, client.Dialer(n.dialForService), client.TLS(n.tls.asClient))...)
}

// connectAsStateReader goes through the port even to this node, to show its certificate.
func (n *Node) connectAsStateReader(ctx context.Context) (*client.Client, error) {
	dial := func(ctx context.Context, address string) (net.Conn, error) { return n.ear.Dialer(ctx, address) } // the ear is made later
	return n.connect(ctx, auth.StateReaderWord, client.Dialer(dial), client.TLS(n.tls.asNode))
}

func (n *Node) connect(ctx context.Context, token string, options ...client.Option) (*client.Client, error) {
	if !n.ready.Load() {
		return nil, errNotReady
	}
	if n.keyring == nil {
		token = "" // a client that has one speaks TLS
	}
	// Requests share producers, and one's bad record must not fail a batch that has another's.
	options = append(options, client.CheckValues(n.validator.Check))
	return client.Connect(ctx, append(options, client.Addresses(n.addr), client.Token(token))...)
}

func (n *Node) dialForService(ctx context.Context, address string) (net.Conn, error) {
	if address == n.addr {
		return n.inner.Dial(ctx)
	}
	return n.cfg.Dialer(ctx, address)
}
