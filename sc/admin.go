package sc

import (
	"context"
	"crypto/rand"
	mathrand "math/rand/v2"

	"github.com/leatstream/leat/internal/auth"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/policy"
	"github.com/leatstream/leat/sc/store"
)

// admin is the Admin service of the controller that leads, and answers wire.NotLeader
// elsewhere. This file has its calls on nodes and partitions.
type admin struct {
	leatv1.UnimplementedAdminServer
	*Controller
}

// read returns the latest metadata to a caller that may take an action.
func (c *Controller) read(ctx context.Context, action auth.Action) (store.View, error) {
	if err := auth.Authorize(ctx, action, ""); err != nil {
		return store.View{}, err
	}
	return c.store.Read(ctx)
}

// manage commits a decision on a request, for a caller that may manage the cluster.
func manage[Request any](ctx context.Context, c *Controller, decide func(*store.Txn, Request) error, req Request) error {
	if err := auth.Authorize(ctx, auth.Manage, ""); err != nil {
		return err
	}
	return c.store.Update(ctx, func(txn *store.Txn) error { return decide(txn, req) })
}

func (a admin) ListNodes(ctx context.Context, _ *leatv1.ListNodesRequest) (*leatv1.ListNodesResponse, error) {
	view, err := a.read(ctx, auth.Inspect)
	if err != nil {
		return nil, err
	}
	statuses := a.statuses(view)
	for _, status := range statuses {
		status.Controller = status.GetNode().GetId() == a.self.GetId()
	}
	return &leatv1.ListNodesResponse{Nodes: statuses, ClusterId: a.clusterID}, nil
}

func (c *Controller) statuses(view store.View) []*leatv1.NodeStatus {
	statuses := policy.NodeStatuses(view)
	c.markVoters(statuses)
	return statuses
}

func (a admin) CheckHealth(ctx context.Context, _ *leatv1.CheckHealthRequest) (*leatv1.CheckHealthResponse, error) {
	view, err := a.read(ctx, auth.Inspect)
	if err != nil {
		return nil, err
	}
	health := a.healthFor(ctx, view)
	health.Problems = append(health.Problems, raftProblems(a.statuses(view), len(a.voters()))...)
	return health, nil
}

func (a admin) DrainNode(ctx context.Context, req *leatv1.DrainNodeRequest) (*leatv1.DrainNodeResponse, error) {
	return new(leatv1.DrainNodeResponse), manage(ctx, a.Controller, policy.DrainNode, req)
}

func (a admin) RemoveNode(ctx context.Context, req *leatv1.RemoveNodeRequest) (*leatv1.RemoveNodeResponse, error) {
	return new(leatv1.RemoveNodeResponse), manage(ctx, a.Controller, policy.RemoveNode, req)
}

func (a admin) ReplaceNode(ctx context.Context, req *leatv1.ReplaceNodeRequest) (*leatv1.ReplaceNodeResponse, error) {
	if err := auth.Authorize(ctx, auth.Manage, ""); err != nil {
		return nil, err
	}
	if err := a.awaitVerdict(ctx, req.GetNodeId()); err != nil {
		return nil, err
	}
	for {
		done, err := update(ctx, a.Controller, func(txn *store.Txn) (bool, error) { return policy.ReplaceNode(txn, req) })
		if done || err != nil {
			return new(leatv1.ReplaceNodeResponse), err
		}
	}
}

func (a admin) MovePartition(ctx context.Context, req *leatv1.MovePartitionRequest) (*leatv1.MovePartitionResponse, error) {
	return new(leatv1.MovePartitionResponse), manage(ctx, a.Controller, policy.MovePartition, req)
}

func (a admin) RebalancePartitions(ctx context.Context, _ *leatv1.RebalancePartitionsRequest) (*leatv1.RebalancePartitionsResponse, error) {
	if err := auth.Authorize(ctx, auth.Manage, ""); err != nil {
		return nil, err
	}
	for resp := new(leatv1.RebalancePartitionsResponse); ; {
		changed, err := update(ctx, a.Controller, func(txn *store.Txn) (int64, error) { return policy.Rebalance(txn), nil })
		if changed == 0 || err != nil {
			return resp, err
		}
		resp.Changed += changed
	}
}

func (a admin) ElectLeader(ctx context.Context, req *leatv1.ElectLeaderRequest) (*leatv1.ElectLeaderResponse, error) {
	if err := auth.Authorize(ctx, auth.Manage, ""); err != nil {
		return nil, err
	}
	partition, err := update(ctx, a.Controller, func(txn *store.Txn) (*leatv1.Partition, error) { return policy.ElectLeader(txn, req) })
	return &leatv1.ElectLeaderResponse{Partition: partition}, err
}

// drawIdentity is the policy.Identity of all that the controller creates.
func drawIdentity() (id uint64, key []byte) { return mathrand.Uint64() | 1, []byte(rand.Text()) }
