// Package node wires a controller, an SPU and a transform engine into a running
// node with a data folder and two ports.
package node

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc"
	"github.com/leatstream/leat/spu"
	"github.com/leatstream/leat/storage"
)

// A Node is one running member of a cluster.
type Node struct {
	cfg            Config
	id             int32
	addr, httpAddr string
	ready          atomic.Bool

	closers []func() error // run last to first
	close   func() error
}

// Start returns once the node serves clients.
func Start(ctx context.Context, cfg Config) (*Node, error) {
	n := &Node{cfg: cfg.withDefaults()}
	n.close = sync.OnceValue(func() (err error) {
		n.ready.Store(false)
		for _, closer := range slices.Backward(n.closers) {
			err = errors.Join(err, closer())
		}
		return err
	})
	if err := n.start(ctx); err != nil {
		_ = n.close() // what stopped the start says more
		return nil, err
	}
	n.ready.Store(true)
	return n, nil
}

// Addr is where clients reach the gRPC port.
func (n *Node) Addr() string { return n.addr }

// HTTPAddr is the address of the HTTP port.
func (n *Node) HTTPAddr() string { return n.httpAddr }

// Close ends every call, syncs the logs and unlocks the data folder.
func (n *Node) Close() error { return n.close() }

// ID is the node's ID in its cluster.
func (n *Node) ID() int32 { return n.id }

// Kill stops the node at once, and tells nobody.
func (n *Node) Kill() error { return n.close() }

// Done is closed when the node has been removed or replaced, and should be closed.
func (n *Node) Done() <-chan struct{} { return nil }

// Err says why Done is closed.
func (n *Node) Err() error { return nil }

func (n *Node) onClose(closer func() error) { n.closers = append(n.closers, closer) }

func (n *Node) start(ctx context.Context) error {
	folder, err := lockFolder(n.cfg)
	if err != nil {
		return err
	}
	n.onClose(folder.unlock)
	n.id = folder.NodeID

	grpcPort, err := n.listen(ctx, n.cfg.Listen)
	if err != nil {
		return err
	}
	httpPort, err := n.listen(ctx, n.cfg.HTTP)
	if err != nil {
		return err
	}
	if n.addr, err = advertised(n.cfg.Advertise, grpcPort.Addr()); err != nil {
		return err
	}
	n.httpAddr = httpPort.Addr().String()
	n.serveHTTP(httpPort) // early, so that probes are answered during a long recovery

	if err := folder.beginStart(); err != nil {
		return err
	}
	return n.startRoles(ctx, folder, grpcPort)
}

func (n *Node) startRoles(ctx context.Context, folder *folder, port net.Listener) error {
	controller, err := sc.Open(ctx, sc.Config{
		NodeID:        folder.NodeID,
		ClusterID:     folder.ClusterID,
		Dir:           folder.path(controllerDir),
		Found:         !folder.founded(),
		Stores:        n.cfg.RaftStores,
		Logger:        n.cfg.Logger,
		InspectModule: n.inspectModule,
	})
	if err != nil {
		return err
	}
	var watching sync.WaitGroup
	watching.Go(func() {
		<-controller.Done()
		n.ready.Store(false)
	})
	n.onClose(func() error {
		defer watching.Wait()
		return controller.Close()
	})

	store, err := storage.Open(folder.path(logsDir), storage.Options{FS: n.cfg.FS, Logger: n.cfg.Logger, AcceptJournalLoss: n.cfg.AcceptJournalLoss})
	if err != nil {
		return err
	}
	n.onClose(store.Close)

	// The SPU meets the controller over gRPC, as it would on another machine.
	conn, err := wire.Dial(port.Addr().String(), n.cfg.Dialer, n.cfg.Pool)
	if err != nil {
		return err
	}
	n.onClose(conn.Close)
	peer := leatv1.NewPeerClient(conn)
	unit := spu.New(spu.Config{Controller: peer, Store: store, Engine: n.cfg.Engine, Pool: n.cfg.Pool, Logger: n.cfg.Logger})
	n.onClose(func() error { unit.Close(); return nil })
	n.serveGRPC(port, controller, unit)

	registered, err := peer.Register(ctx, &leatv1.RegisterRequest{ClusterId: folder.ClusterID, Node: &leatv1.Node{
		Id:          folder.NodeID,
		Address:     n.addr,
		HttpAddress: n.httpAddr,
		Roles:       []leatv1.Role{leatv1.Role_ROLE_SC, leatv1.Role_ROLE_SPU},
		FolderId:    folder.FolderID,
		Incarnation: folder.Incarnation + 1,
		StartId:     folder.StartID,
	}})
	if err != nil {
		return wire.FromStatus(ctx, err)
	}
	if err := folder.finishStart(); err != nil {
		return err
	}
	return unit.Start(ctx, registered, false)
}

func (n *Node) inspectModule(ctx context.Context, wasm []byte) (kind string, err error) {
	module, err := n.cfg.Engine.Compile(ctx, wasm)
	if err != nil {
		return "", wire.InvalidModule.Errorf("%v", err)
	}
	return string(module.Kind()), nil
}
