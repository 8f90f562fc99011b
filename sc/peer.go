package sc

import (
	"context"
	"slices"
	"time"

	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/link"
	"github.com/leatstream/leat/sc/policy"
	"github.com/leatstream/leat/sc/store"
)

const keepaliveInterval = time.Second

// peer is the Peer service.
type peer struct {
	leatv1.UnimplementedPeerServer
	*Controller
}

func (p peer) Register(ctx context.Context, req *leatv1.RegisterRequest) (*leatv1.RegisterResponse, error) {
	if err := auth.Authorize(ctx, auth.Peer, ""); err != nil {
		return nil, err
	}
	node, err := p.register(ctx, req)
	if err != nil {
		return nil, err
	}
	revision, err := p.settle(ctx)
	return &leatv1.RegisterResponse{ClusterId: p.clusterID, Node: node, Revision: revision}, err
}

func (p peer) register(ctx context.Context, req *leatv1.RegisterRequest) (node *leatv1.Node, err error) {
	if err := p.passTurn.take(ctx); err != nil {
		return nil, err
	}
	defer p.passTurn.release()
	for node == nil && err == nil {
		node, err = update(ctx, p.Controller, func(txn *store.Txn) (*leatv1.Node, error) {
			// Raft already knows the founder by its ID, so nobody may take that first.
			if req.GetNode().GetFolderId() != p.self.GetFolderId() && len(policy.Nodes(txn)) == 0 {
				return nil, wire.Unavailable.Errorf("the node that founded the cluster has yet to register")
			}
			return policy.Register(txn, p.clusterID, req)
		})
	}
	return node, err
}

// settle returns a revision at which the partitions reflect the nodes' states.
func (p peer) settle(ctx context.Context) (uint64, error) {
	err := p.tend(ctx, policy.Chores{})
	return p.store.View().Revision(), err
}

func (p peer) Leave(ctx context.Context, req *leatv1.LeaveRequest) (*leatv1.LeaveResponse, error) {
	if err := auth.Authorize(ctx, auth.Peer, ""); err != nil {
		return nil, err
	}
	if err := p.commit(ctx, func(txn *store.Txn) { policy.Leave(txn, req.GetNodeId(), req.GetIncarnation()) }); err != nil {
		return nil, err
	}
	revision, err := p.settle(ctx)
	return &leatv1.LeaveResponse{Revision: revision}, err
}

// WatchAssignments sends even the changes that hold nothing for the node, because
// the node waits for whichever revision a client names.
func (p peer) WatchAssignments(req *leatv1.WatchAssignmentsRequest, stream leatv1.Peer_WatchAssignmentsServer) error {
	if err := auth.Authorize(stream.Context(), auth.Peer, ""); err != nil {
		return err
	}
	sp, err := p.leading()
	if err != nil {
		return err
	}
	if err := policy.CheckRegistered(p.store.View(), req.GetNodeId()); err != nil {
		return err
	}
	ctx, cancel := link.Within(stream.Context(), sp.ctx)
	changes := make(chan store.Change)
	go func() {
		defer close(changes)
		for change := range p.store.Watch(ctx) {
			changes <- change
		}
	}()
	defer func() {
		cancel()
		for range changes { // waits for the goroutine
		}
	}()

	for change, ok := <-changes; ok; {
		if err := stream.Send(policy.Assignments(change, req.GetNodeId())); err != nil {
			return err
		}
		select {
		case change, ok = <-changes:
		case <-time.After(keepaliveInterval):
			change = store.Change{View: change.View}
		}
	}
	return wire.Unavailable.Errorf("the controller has ended the watch")
}

func (p peer) ChangePartitions(ctx context.Context, req *leatv1.ChangePartitionsRequest) (*leatv1.ChangePartitionsResponse, error) {
	if err := auth.Authorize(ctx, auth.Peer, ""); err != nil {
		return nil, err
	}
	for batch := range slices.Chunk(req.GetChanges(), policy.MaxBatch) {
		part := &leatv1.ChangePartitionsRequest{NodeId: req.GetNodeId(), Incarnation: req.GetIncarnation(), Changes: batch}
		if err := p.store.Update(ctx, func(txn *store.Txn) error { return policy.ChangePartitions(txn, part) }); err != nil {
			return nil, err
		}
	}
	return new(leatv1.ChangePartitionsResponse), nil
}

func (p peer) ConfirmDeletion(ctx context.Context, req *leatv1.ConfirmDeletionRequest) (*leatv1.ConfirmDeletionResponse, error) {
	if err := auth.Authorize(ctx, auth.Peer, ""); err != nil {
		return nil, err
	}
	for batch := range slices.Chunk(req.GetTopicIds(), policy.MaxBatch) {
		if err := p.commit(ctx, func(txn *store.Txn) { policy.ConfirmDeletion(txn, req.GetNodeId(), batch) }); err != nil {
			return nil, err
		}
	}
	return new(leatv1.ConfirmDeletionResponse), nil
}

func (p peer) GetModule(ctx context.Context, req *leatv1.GetModuleRequest) (*leatv1.GetModuleResponse, error) {
	view, err := p.read(ctx, auth.Peer)
	if err != nil {
		return nil, err
	}
	return policy.GetModule(view, req)
}
