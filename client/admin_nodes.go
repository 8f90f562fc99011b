package client

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A Node is a member of the cluster.
type Node struct {
	ID          int
	Address     string
	HTTPAddress string
	// Roles has "sc", "spu" or both.
	Roles  []string
	Online bool
	// State is "starting", "online", "offline", "stopped" or "vacant".
	State string
	// Controller marks the node that leads the controllers, and Voter those that elect it.
	Controller, Voter bool
	// Draining means that its replicas are being moved away, and it is given no others.
	Draining bool
	// Replicas is how many partitions it holds, and Leaders how many of those it leads.
	Replicas, Leaders int
	// Release is the leat that it last started with. It speaks to other nodes in any
	// protocol from OldestProtocol to Protocol.
	Release                  string
	Protocol, OldestProtocol int
}

// Nodes lists the cluster's nodes by ID. While the controllers have no quorum,
// none is the Controller, and the rest is what one node last knew.
func (a *Admin) Nodes(ctx context.Context) ([]Node, error) {
	response, err := a.client.findQuorum(ctx)
	return convert(response.GetNodes(), func(status *leatv1.NodeStatus) Node {
		node := status.GetNode()
		return Node{
			ID:          int(node.GetId()),
			Address:     node.GetAddress(),
			HTTPAddress: node.GetHttpAddress(),
			Roles:       convert(node.GetRoles(), func(role leatv1.Role) string { return plainName(role, "ROLE_") }),
			Online:      status.GetOnline(),
			State:       plainName(node.GetState(), "NODE_STATE_"),
			Controller:  status.GetController(),
			Voter:       status.GetVoter(),
			Draining:    node.GetDraining(),
			Replicas:    int(status.GetReplicas()),
			Leaders:     int(status.GetLeaders()),

			Release:        node.GetVersion().GetRelease(),
			Protocol:       int(node.GetVersion().GetProtocol()),
			OldestProtocol: int(node.GetVersion().GetOldestProtocol()),
		}
	}), err
}

func plainName(enum fmt.Stringer, prefix string) string {
	return strings.ToLower(strings.TrimPrefix(enum.String(), prefix))
}

// Health is how a cluster is doing.
type Health struct {
	// Problems has a sentence for each thing that is wrong, the worst first.
	Problems []string
	// Moving is how many partitions are being moved.
	Moving int
}

// Health answers even while the controllers have no quorum.
func (a *Admin) Health(ctx context.Context) (Health, error) {
	if _, err := a.client.findQuorum(ctx); err != nil {
		return Health{}, err
	}
	response, err := query(ctx, a.client, leatv1.AdminClient.CheckHealth, &leatv1.CheckHealthRequest{})
	return Health{Problems: response.GetProblems(), Moving: int(response.GetMoving())}, err
}

// DrainNode begins to move every replica off a node. That is done when the node
// has no Replicas.
func (a *Admin) DrainNode(ctx context.Context, id int) error {
	return commandNode(ctx, a.client, leatv1.AdminClient.DrainNode, id, func(id int32) *leatv1.DrainNodeRequest {
		return &leatv1.DrainNodeRequest{RequestId: rand.Text(), NodeId: id}
	})
}

// CancelDrain lets a node be given replicas again.
func (a *Admin) CancelDrain(ctx context.Context, id int) error {
	return commandNode(ctx, a.client, leatv1.AdminClient.DrainNode, id, func(id int32) *leatv1.DrainNodeRequest {
		return &leatv1.DrainNodeRequest{RequestId: rand.Text(), NodeId: id, Cancel: true}
	})
}

// RemoveNode takes a node that holds no replicas out of the cluster.
func (a *Admin) RemoveNode(ctx context.Context, id int) error {
	return commandNode(ctx, a.client, leatv1.AdminClient.RemoveNode, id, func(id int32) *leatv1.RemoveNodeRequest {
		return &leatv1.RemoveNodeRequest{RequestId: rand.Text(), NodeId: id}
	})
}

// ReplaceNode gives up a dead node's data, and keeps its place for an empty node.
func (a *Admin) ReplaceNode(ctx context.Context, id int) error {
	return commandNode(ctx, a.client, leatv1.AdminClient.ReplaceNode, id, func(id int32) *leatv1.ReplaceNodeRequest {
		return &leatv1.ReplaceNodeRequest{RequestId: rand.Text(), NodeId: id}
	})
}

func commandNode[Request, Response any](ctx context.Context, c *Client, method adminMethod[Request, Response], id int, request func(id int32) Request) error {
	node, err := narrow("node", id)
	if err == nil {
		_, err = command(ctx, c, method, request(node))
	}
	return err
}
