// Package spu is the processing unit: it keeps the partitions that the
// controller assigns to a node, and serves their produce and consume streams.
package spu

import (
	"context"
	"log/slog"
	"runtime"
	"sync"

	"google.golang.org/grpc/mem"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/transform"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/storage"
)

// Config is all that an SPU works with.
type Config struct {
	NodeID     int32
	Controller leatv1.PeerClient
	Store      *storage.Store
	Engine     transform.Engine
	Pool       mem.BufferPool
	Logger     *slog.Logger
}

// An SPU is a node's Data service.
type SPU struct {
	leatv1.UnimplementedDataServer

	cfg Config
	// expanding bounds the memory of produced batches that are being decompressed.
	expanding limiter
	// runBuffers has *[]batch.Record, for the records on their way into chains.
	runBuffers sync.Pool

	stopFollowing context.CancelFunc
	following     sync.WaitGroup

	mu       sync.RWMutex
	topics   map[uint64]*topic
	revision uint64 // of the metadata that topics reflects
	advanced broadcast
}

// New returns an SPU that serves nothing until it is started.
func New(cfg Config) *SPU {
	return &SPU{
		cfg:           cfg,
		expanding:     make(limiter, runtime.GOMAXPROCS(0)),
		runBuffers:    sync.Pool{New: func() any { return new([]batch.Record) }},
		stopFollowing: func() {},
		topics:        map[uint64]*topic{},
	}
}

// Start has the SPU follow the controller, which its node has registered with,
// and returns once it serves the partitions that it has now.
func (s *SPU) Start(ctx context.Context) error {
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	s.stopFollowing = stop
	s.following.Go(func() { s.follow(life) })
	return s.awaitRevision(ctx, 1)
}

// Close stops following the controller. Streams end with their gRPC server.
func (s *SPU) Close() {
	s.stopFollowing()
	s.following.Wait()
}
