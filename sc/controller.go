// Package sc is the controller, which keeps a cluster's metadata: its nodes,
// topics, partitions, consumers, modules, schemas, tasks and secrets.
//
// Package store keeps resources and package policy decides how they change. This
// one puts the two behind the Admin and Peer services, checks who is calling, and
// does the duties of the controller that leads.
package sc

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"

	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/link"
	"github.com/leatstream/leat/sc/store"
)

// Config is what a controller needs from its node.
type Config struct {
	// Beacon says which node of which cluster this is. The controller adds what it
	// knows of the others.
	Beacon *link.Beacon
	// Ear hears other nodes, and its dialer also carries raft.
	Ear link.Ear
	// Dir is the controller's own folder, inside a data folder that is locked.
	Dir string
	// With no raft state, Found founds a cluster and Join waits to be added to one.
	// Neither means that the metadata was lost, and Open refuses.
	Found, Join bool
	// Stores, if set, are used in place of those in Dir.
	Stores *store.Stores
	// Logger also gets raft's lines, all but its errors at the debug level.
	Logger *slog.Logger
	// OnCommit, if set, is told how long each change took to commit.
	OnCommit func(took time.Duration)
	// InspectModule returns a module's kind, or a wire error that says why the
	// bytes are not a module.
	InspectModule func(ctx context.Context, wasm []byte) (kind string, err error)
}

// A Controller serves a cluster's metadata.
type Controller struct {
	cfg       Config
	clusterID string
	self      *leatv1.Node
	store     *store.Store
	spell     atomic.Pointer[spell] // the latest, which may have ended
	// passTurn is held through each pass over the partitions, so that tending does not
	// take a node that is half registered for one that is down.
	passTurn turn
	// moduleTurn is held through each change to modules. Any of them drops the
	// pieces that no module uses, which would send an upload back to its start.
	moduleTurn turn
	// schemaTurn is held through each change to the registry, so that a schema is compared
	// with its subject's versions once. parseTurn is held by the reads that parse schemas.
	schemaTurn, parseTurn turn
	keyrings              copies // of the tokens
	catalogs              copies // of the definitions
	exports               exports

	open    context.Context // ends at Close
	close   context.CancelFunc
	workers sync.WaitGroup
}

// Open returns a controller, which leads already if it is the sole voter.
func Open(ctx context.Context, cfg Config) (*Controller, error) {
	cfg.Logger = cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))
	own := cfg.Beacon.Introduction()
	c := &Controller{
		cfg: cfg, clusterID: own.GetClusterId(), self: own.GetNode(),
		passTurn: newTurn(), moduleTurn: newTurn(), schemaTurn: newTurn(), parseTurn: newTurn(),
	}
	var err error
	c.store, err = store.Open(ctx, store.Config{
		NodeID:    c.self.GetId(),
		FolderID:  c.self.GetFolderId(),
		Address:   c.self.GetAddress(),
		ClusterID: c.clusterID,
		Dir:       cfg.Dir,
		Found:     cfg.Found,
		Join:      cfg.Join,
		Stores:    cfg.Stores,
		Logger:    cfg.Logger,
		OnCommit:  cfg.OnCommit,
		Dial:      cfg.Ear.Dial,
	})
	if err != nil {
		return nil, err
	}
	c.open, c.close = context.WithCancel(context.Background())
	led := make(chan struct{})
	c.workers.Go(func() { c.lead(sync.OnceFunc(func() { close(led) })) })
	c.workers.Go(c.keepIntroducing)
	if voters := c.voters(); len(voters) == 1 && is(voters[0], c.self) {
		select {
		case <-led:
		case <-c.Done():
			return nil, errors.Join(c.Err(), c.Close())
		case <-ctx.Done():
			return nil, errors.Join(context.Cause(ctx), c.Close())
		}
	}
	return c, nil
}

// Admin returns the service for clients. It is meant to stand behind a [Gateway].
func (c *Controller) Admin() leatv1.AdminServer { return admin{Controller: c} }

// Peer returns the service for nodes.
func (c *Controller) Peer() leatv1.PeerServer { return peer{Controller: c} }

// Serve registers the services for nodes: Peer, and raft's transport.
func (c *Controller) Serve(registrar grpc.ServiceRegistrar) {
	leatv1.RegisterPeerServer(registrar, c.Peer())
	c.store.Serve(registrar)
}

// HandOver has another controller lead, if this one does and there is another.
func (c *Controller) HandOver(ctx context.Context) error { return c.store.HandOver(ctx) }

// Done is closed when the controller makes no more changes: at Close, or when it
// could not write its log.
func (c *Controller) Done() <-chan struct{} { return c.store.Done() }

// Err returns the failure that stopped the controller, if one did.
func (c *Controller) Err() error { return c.store.Err() }

// Close ends every watch, waits for the change that is under way, and closes the
// files.
func (c *Controller) Close() error {
	c.close()
	c.workers.Wait()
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

// commit is update for a decision that has no result and cannot fail.
func (c *Controller) commit(ctx context.Context, decide func(*store.Txn)) error {
	return c.store.Update(ctx, func(txn *store.Txn) error {
		decide(txn)
		return nil
	})
}
