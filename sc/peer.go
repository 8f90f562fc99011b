package sc

import (
	"context"
	"slices"

	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/policy"
	"github.com/leatstream/leat/sc/store"
)

// peer is the Peer service.
type peer struct {
	leatv1.UnimplementedPeerServer
	*Controller
}

func (p peer) Register(ctx context.Context, req *leatv1.RegisterRequest) (*leatv1.RegisterResponse, error) {
	if err := auth.Authorize(ctx, auth.Peer, ""); err != nil {
		return nil, err
	}
	for {
		node, err := update(ctx, p.Controller, func(txn *store.Txn) (*leatv1.Node, error) {
			return policy.Register(txn, p.cfg.ClusterID, req)
		})
		if err != nil {
			return nil, err
		}
		if node != nil {
			return &leatv1.RegisterResponse{ClusterId: p.cfg.ClusterID, Node: node, Revision: p.store.View().Revision()}, nil
		}
	}
}

// WatchAssignments sends even the changes that hold nothing for the node, because
// the node waits for whichever revision a client names.
func (p peer) WatchAssignments(req *leatv1.WatchAssignmentsRequest, stream leatv1.Peer_WatchAssignmentsServer) error {
	ctx, cancel := context.WithCancel(stream.Context())
	defer cancel()
	defer context.AfterFunc(p.open, cancel)()
	if err := auth.Authorize(ctx, auth.Peer, ""); err != nil {
		return err
	}
	node := req.GetNodeId()
	if err := policy.CheckRegistered(p.store.View(), node); err != nil {
		return err
	}
	leave := p.presence.enter(node)
	defer leave()
	for change := range p.store.Watch(ctx) {
		if err := stream.Send(policy.Assignments(change, node)); err != nil {
			return err
		}
	}
	return wire.Unavailable.Errorf("the controller has ended the watch")
}

func (p peer) ConfirmDeletion(ctx context.Context, req *leatv1.ConfirmDeletionRequest) (*leatv1.ConfirmDeletionResponse, error) {
	if err := auth.Authorize(ctx, auth.Peer, ""); err != nil {
		return nil, err
	}
	for batch := range slices.Chunk(req.GetTopicIds(), policy.MaxBatch) {
		err := p.store.Update(ctx, func(txn *store.Txn) error {
			policy.ConfirmDeletion(txn, req.GetNodeId(), batch)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return new(leatv1.ConfirmDeletionResponse), nil
}

func (p peer) GetModule(ctx context.Context, req *leatv1.GetModuleRequest) (*leatv1.GetModuleResponse, error) {
	if err := auth.Authorize(ctx, auth.Peer, ""); err != nil {
		return nil, err
	}
	view := p.store.View()
	module, err := policy.Module(view, req.GetName())
	if err != nil {
		return nil, err
	}
	resp := &leatv1.GetModuleResponse{Module: module}
	if req.GetWithWasm() {
		if resp.Wasm, err = policy.Wasm(view, module); err != nil {
			return nil, err
		}
	}
	return resp, nil
}
