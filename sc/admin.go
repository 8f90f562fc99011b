package sc

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/leatstream/leat/internal/auth"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/policy"
	"github.com/leatstream/leat/sc/store"
)

// admin is the Admin service. Its calls on modules are in modules.go.
type admin struct {
	leatv1.UnimplementedAdminServer
	*Controller
}

func (a admin) ListNodes(ctx context.Context, _ *leatv1.ListNodesRequest) (*leatv1.ListNodesResponse, error) {
	if err := auth.Authorize(ctx, auth.Inspect, ""); err != nil {
		return nil, err
	}
	resp := new(leatv1.ListNodesResponse)
	for _, node := range policy.Nodes(a.store.View()) {
		resp.Nodes = append(resp.Nodes, &leatv1.NodeStatus{
			Node:       node,
			Online:     a.presence.online(node.GetId()),
			Controller: node.GetId() == a.cfg.NodeID,
		})
	}
	return resp, nil
}

func (a admin) CreateTopic(ctx context.Context, req *leatv1.CreateTopicRequest) (*leatv1.CreateTopicResponse, error) {
	if err := auth.Authorize(ctx, auth.Manage, ""); err != nil {
		return nil, err
	}
	id := 1 + rand.Uint64N(math.MaxUint64)
	topic, err := update(ctx, a.Controller, func(txn *store.Txn) (*leatv1.Topic, error) {
		return policy.CreateTopic(txn, req, id)
	})
	if err != nil {
		return nil, err
	}
	return &leatv1.CreateTopicResponse{Topic: topic}, nil
}

func (a admin) DescribeTopic(ctx context.Context, req *leatv1.DescribeTopicRequest) (*leatv1.DescribeTopicResponse, error) {
	// The name is checked first because a denial quotes it whole.
	if err := policy.CheckTopicName(req.GetName()); err != nil {
		return nil, err
	}
	if err := auth.Authorize(ctx, auth.Describe, req.GetName()); err != nil {
		return nil, err
	}
	view := a.store.View()
	topic, partitions, err := policy.Topic(view, req.GetName())
	if err != nil {
		return nil, err
	}
	addresses := map[int32]string{}
	for _, node := range policy.Nodes(view) {
		addresses[node.GetId()] = node.GetAddress()
	}
	return &leatv1.DescribeTopicResponse{Topic: topic, Partitions: partitions, Addresses: addresses, Revision: view.Revision()}, nil
}

func (a admin) ListTopics(ctx context.Context, _ *leatv1.ListTopicsRequest) (*leatv1.ListTopicsResponse, error) {
	if err := auth.Authorize(ctx, auth.Inspect, ""); err != nil {
		return nil, err
	}
	hidden := func(topic *leatv1.Topic) bool { return auth.Authorize(ctx, auth.Describe, topic.GetName()) != nil }
	return &leatv1.ListTopicsResponse{Topics: slices.DeleteFunc(policy.Topics(a.store.View()), hidden)}, nil
}

func (a admin) DeleteTopic(ctx context.Context, req *leatv1.DeleteTopicRequest) (*leatv1.DeleteTopicResponse, error) {
	if err := auth.Authorize(ctx, auth.Manage, ""); err != nil {
		return nil, err
	}
	err := a.store.Update(ctx, func(txn *store.Txn) error { return policy.DeleteTopic(txn, req) })
	if err != nil {
		return nil, err
	}
	return new(leatv1.DeleteTopicResponse), nil
}
