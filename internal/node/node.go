// Package node wires a controller, an SPU and a transform engine into a running
// node with a data folder and two ports.
package node

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health"

	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/avro/binding"
	"github.com/leatstream/leat/internal/avro/schemas"
	"github.com/leatstream/leat/internal/credentials"
	"github.com/leatstream/leat/internal/limit"
	"github.com/leatstream/leat/internal/task"
	"github.com/leatstream/leat/internal/transform"
	"github.com/leatstream/leat/internal/transform/catalog"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc"
	"github.com/leatstream/leat/sc/link"
	"github.com/leatstream/leat/spu"
)

// A Node is one running member of a cluster.
type Node struct {
	cfg            Config
	addr, httpAddr string
	ready          atomic.Bool
	started        chan struct{}
	health         *health.Server

	credentials *credentials.Folder // nil on an open node
	tls         tlsConfigs
	keyring     *auth.Keyring  // nil on an open node
	handlers    sync.WaitGroup // of streams, which a revocation can end before them

	observer  *observer
	meters    *catalog.Meters
	schemas   *schemas.Source    // the cluster's, for the SPU
	validator *binding.Validator // for the SPU and the services' producers

	guard      *limit.Guard
	cores      *transform.Cores // of all chains, the services' too
	folder     *folder
	beacon     *link.Beacon
	ear        link.Ear
	link       *link.Link
	gateway    *sc.Gateway
	server     *grpc.Server
	late       lateServices
	routes     routes
	controller *sc.Controller // nil without that role
	unit       *spu.SPU       // nil without that role
	registered *leatv1.RegisterResponse
	held       []*leatv1.HeldLog // its logs, until it has told a recovered cluster of them

	taskKinds       []task.Kind
	definitionKinds []string

	// member ends, with the reason, when the node is removed or replaced.
	member  context.Context
	dismiss context.CancelCauseFunc
	// draining ends when the node takes no new work.
	draining context.Context
	drain    context.CancelCauseFunc
	// running ends when the node begins to stop for good.
	running  context.Context
	halt     context.CancelFunc
	watchers sync.WaitGroup
	// background is the services' work between requests.
	background  sync.WaitGroup
	supervising sync.WaitGroup

	inner       *wire.InnerPort // the services' way to this node
	stopServing func()
	stopHTTP    func()
	closers     []func() error // run last to first
	stopping    sync.Once
	graceful    bool // it is being stopped by Close
	stopErr     error
}

// Start returns once the node has registered and serves clients. That takes a
// quorum of controllers, so a cluster's nodes have to be started concurrently.
func Start(ctx context.Context, cfg Config) (*Node, error) {
	if err := cfg.check(); err != nil {
		return nil, err
	}
	cfg = cfg.withDefaults()
	for {
		n, err := startOnce(ctx, cfg)
		era, recovered := errors.AsType[*laterEra](err)
		if !recovered {
			return n, err
		}
		if err := era.enter(cfg); err != nil {
			return nil, err
		}
	}
}

func startOnce(ctx context.Context, cfg Config) (*Node, error) {
	n := &Node{cfg: cfg, started: make(chan struct{}), health: health.NewServer(), inner: wire.NewInnerPort(), stopServing: func() {}, stopHTTP: func() {}}
	n.routes.admit, n.schemas = n.admit, schemas.InCluster(n.describeSchema)
	n.validator = binding.New(n.schemas, n.liveSchemas)
	n.setReady(false)
	n.member, n.dismiss = context.WithCancelCause(context.Background())
	n.draining, n.drain = context.WithCancelCause(context.Background())
	n.running, n.halt = context.WithCancel(context.Background())
	if err := n.start(ctx); err != nil {
		_ = n.Kill() // what stopped the start says more
		return nil, err
	}
	return n, nil
}

// ID is the node's ID in its cluster.
func (n *Node) ID() int32 { return n.registered.GetNode().GetId() }

// Addr is where clients reach the gRPC port.
func (n *Node) Addr() string { return n.addr }

// HTTPAddr is the address of the HTTP port.
func (n *Node) HTTPAddr() string { return n.httpAddr }

// Done is closed when the node has been removed or replaced, or its cluster recovered
// without it, and should be closed.
func (n *Node) Done() <-chan struct{} { return n.member.Done() }

// Err says why Done is closed.
func (n *Node) Err() error { return context.Cause(n.member) }

// Close lets HTTP requests finish, and hands over all that the node leads, as far as the
// controllers let it in a moment. Then it ends every call, syncs the logs and unlocks
// the data folder.
func (n *Node) Close() error { return n.stop(true) }

// Kill stops the node at once, and tells nobody.
func (n *Node) Kill() error {
	n.halt() // cuts short a Close that is under way
	return n.stop(false)
}

func (n *Node) stop(graceful bool) error {
	n.stopping.Do(func() {
		n.setReady(false)
		n.graceful = graceful
		n.drain(errStopping)
		n.stopHTTP()         // first, as its requests need the rest
		n.supervising.Wait() // as do tasks, which have been stopping meanwhile
		if graceful {
			n.handOver()
		}
		n.halt()
		n.stopServing()
		n.watchers.Wait()
		for _, closer := range slices.Backward(n.closers) {
			n.stopErr = errors.Join(n.stopErr, closer())
		}
	})
	return n.stopErr
}

func (n *Node) onClose(closer func() error) { n.closers = append(n.closers, closer) }

// when acts on an event that comes while the node runs.
func (n *Node) when(event <-chan struct{}, act func()) {
	n.watchers.Go(func() {
		select {
		case <-event:
			act()
		case <-n.running.Done():
		}
	})
}
