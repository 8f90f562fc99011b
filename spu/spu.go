// Package spu is the processing unit: it keeps the partitions that the
// controller assigns to a node, and serves their produce and consume streams.
//
// Package replica makes the decisions of replication. This one gives it a
// controller, links to other nodes and a clock.
package spu

import (
	"context"
	"errors"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/mem"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/transform"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/spu/replica"
	"github.com/leatstream/leat/storage"
)

// openAtOnce is how many logs are opened in parallel.
const openAtOnce = 16

var (
	errStarting = wire.Unavailable.Errorf("the node is starting")
	errClosed   = wire.Unavailable.Errorf("the node is stopping")
)

// Config is all that an SPU works with.
type Config struct {
	// Controller reaches whichever controller leads.
	Controller leatv1.PeerClient
	// Dial returns a new connection to another node.
	Dial      func(address string) (*grpc.ClientConn, error)
	Store     *storage.Store
	Catalog   Catalog
	Validator Validator
	// Cores keeps chains from starving produce and replication.
	Cores  *transform.Cores
	Pool   mem.BufferPool
	Logger *slog.Logger
	// Observer may be nil.
	Observer Observer
}

// An SPU is a node's Data and Replication services.
type SPU struct {
	leatv1.UnimplementedDataServer
	leatv1.UnimplementedReplicationServer

	cfg Config
	// expanding bounds the memory of produced batches that are being decompressed.
	expanding limiter
	// runBuffers has *[]batch.Record, for the records on their way into chains.
	runBuffers sync.Pool

	// self and replicas are set once, before started.
	started  atomic.Bool
	self     *leatv1.Greeting
	replicas *replica.Set
	revision revision
	fence    fence

	// life ends at Close, or when the node is superseded, and with it the workers.
	life       context.Context
	end        context.CancelCauseFunc
	superseded chan struct{}
	spawning   sync.Mutex
	workers    sync.WaitGroup
}

// New returns an SPU that serves nothing until it is started.
func New(cfg Config) *SPU {
	if cfg.Observer == nil {
		cfg.Observer = unobserved{}
	}
	s := &SPU{
		cfg:        cfg,
		expanding:  make(limiter, runtime.GOMAXPROCS(0)),
		runBuffers: sync.Pool{New: func() any { return new([]batch.Record) }},
		superseded: make(chan struct{}),
	}
	s.life, s.end = context.WithCancelCause(context.Background())
	return s
}

// Serve registers the SPU's services.
func (s *SPU) Serve(server grpc.ServiceRegistrar) {
	leatv1.RegisterDataServer(server, s)
	leatv1.RegisterReplicationServer(server, s)
}

// Start has the SPU follow the controller, and returns once it has the partitions
// that it was registered with. Whole is what Close last returned, if the store then
// closed without an error, and otherwise false.
func (s *SPU) Start(ctx context.Context, registered *leatv1.RegisterResponse, whole bool) error {
	node, asking, choresDue := registered.GetNode(), wire.NewSignal(), wire.NewSignal()
	s.self = &leatv1.Greeting{ClusterId: registered.GetClusterId(), NodeId: node.GetId(), Incarnation: node.GetIncarnation()}
	s.replicas = replica.NewSet(replica.Config{
		Node: node, Revision: registered.GetRevision(), Whole: whole,
		Store: s.cfg.Store, Pool: s.cfg.Pool, Now: time.Now, Logger: s.cfg.Logger,
		OpenAtOnce: openAtOnce, Ask: asking.Raise, Chore: choresDue.Raise,
	})
	s.started.Store(true)
	s.spawn(func() { s.follow(s.life, registered.GetRevision()) })
	s.spawn(func() { everyTick(s.life, s.replicas.Tick) })
	s.spawn(func() { everyTick(s.life, s.replicas.Trim) }) // apart from Tick, as it waits for the disk
	s.spawn(func() { s.ask(s.life, asking) })
	if err := s.AwaitRevision(ctx, max(registered.GetRevision(), 1)); err != nil {
		return err
	}
	s.doChores(s.life)
	s.spawn(func() { s.keepDoingChores(s.life, choresDue) })
	s.spawn(func() { s.scrub(s.life) })
	s.spawn(func() { s.compact(s.life) })
	return nil
}

// spawn runs work, which ends with the SPU's life, unless that has ended.
func (s *SPU) spawn(work func()) {
	s.spawning.Lock()
	defer s.spawning.Unlock()
	if s.life.Err() == nil {
		s.workers.Go(work)
	}
}

// within returns a context that also ends with the SPU's life.
func (s *SPU) within(ctx context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(s.life, func() { cancel(context.Cause(s.life)) })
	return ctx, func(cause error) {
		stop()
		cancel(cause)
	}
}

// Superseded is closed when the node has been removed or replaced.
func (s *SPU) Superseded() <-chan struct{} { return s.superseded }

// Err says why the SPU has been superseded, if it has.
func (s *SPU) Err() error {
	if err := context.Cause(s.life); errors.Is(err, wire.WrongIdentity) {
		return err
	}
	return nil
}

// Close ends the SPU's own work; clients' streams end with their gRPC server. It
// reports whether the logs are known to hold all that they should.
func (s *SPU) Close() (whole bool) {
	s.spawning.Lock()
	s.end(errClosed)
	s.spawning.Unlock()
	s.workers.Wait()
	return s.started.Load() && s.replicas.Whole()
}
