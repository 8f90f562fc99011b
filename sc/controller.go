// Package sc is the controller, which keeps a cluster's metadata: its nodes,
// topics, partitions and modules.
//
// Package store keeps resources and package policy decides how they change. This
// one puts the two behind the Admin and Peer services, checks who is calling, and
// knows which nodes are online.
package sc

import (
	"context"
	"errors"
	"log/slog"

	"golang.org/x/sync/semaphore"

	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/store"
)

// Stores are raft's log, stable and snapshot stores.
type Stores = store.Stores

// Config is what a controller needs from its node.
type Config struct {
	NodeID    int32
	ClusterID string
	// Dir is the controller's own folder, inside a data folder that is locked.
	Dir string
	// Found says that this start may found the cluster, and is true until a start
	// has once succeeded. Without it, no raft state means that the metadata was
	// lost, and Open refuses.
	Found bool
	// Stores, if set, are used in place of those in Dir.
	Stores *Stores
	// Logger also gets raft's lines, all but its errors at the debug level.
	Logger *slog.Logger
	// InspectModule returns a module's kind, or a wire error that says why the
	// bytes are not a module.
	InspectModule func(ctx context.Context, wasm []byte) (kind string, err error)
}

// A Controller serves a cluster's metadata.
type Controller struct {
	cfg      Config
	store    *store.Store
	presence presence
	// moduleTurn is held through each change to modules. Any of them drops the
	// pieces that no module uses, which would send an upload back to its start.
	moduleTurn *semaphore.Weighted

	open  context.Context // ends at Close
	close context.CancelFunc
}

// Open returns a controller once it leads and has applied its log.
func Open(ctx context.Context, cfg Config) (*Controller, error) {
	resources, err := store.Open(ctx, store.Config{
		NodeID:    cfg.NodeID,
		ClusterID: cfg.ClusterID,
		Dir:       cfg.Dir,
		Found:     cfg.Found,
		Stores:    cfg.Stores,
		Logger:    cfg.Logger,
	})
	if err != nil {
		return nil, err
	}
	c := &Controller{cfg: cfg, store: resources, moduleTurn: semaphore.NewWeighted(1)}
	c.open, c.close = context.WithCancel(context.Background())
	if err := c.sweepPieces(ctx); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// Admin returns the service for clients.
func (c *Controller) Admin() leatv1.AdminServer { return admin{Controller: c} }

// Peer returns the service for nodes.
func (c *Controller) Peer() leatv1.PeerServer { return peer{Controller: c} }

// Done is closed when the controller makes no more changes: at Close, or when it
// could not write its log. After such a failure it still answers reads.
func (c *Controller) Done() <-chan struct{} { return c.store.Done() }

// Err returns the failure that stopped the controller, if one did.
func (c *Controller) Err() error { return c.store.Err() }

// Close ends every watch, waits for the change that is under way, and closes the
// files.
func (c *Controller) Close() error {
	c.close()
	return c.store.Close()
}

// update commits what decide puts in a transaction, and returns its result.
func update[T any](ctx context.Context, c *Controller, decide func(*store.Txn) (T, error)) (result T, err error) {
	err = c.store.Update(ctx, func(txn *store.Txn) (err error) {
		result, err = decide(txn)
		return err
	})
	return result, err
}
