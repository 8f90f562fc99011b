package client

import (
	"context"
	"strings"

	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// Admin manages a cluster's topics and SmartModules.
type Admin struct{ client *Client }

// Admin returns the client's administrative calls.
func (c *Client) Admin() *Admin { return &Admin{client: c} }

// A Node is a member of the cluster.
type Node struct {
	ID          int
	Address     string
	HTTPAddress string
	// Roles has "sc", "spu" or both.
	Roles  []string
	Online bool
	// Controller marks the node that leads the controllers.
	Controller bool
}

// Nodes lists the cluster's nodes by ID.
func (a *Admin) Nodes(ctx context.Context) ([]Node, error) {
	response, err := query(ctx, a.client, leatv1.AdminClient.ListNodes, &leatv1.ListNodesRequest{})
	return convert(response.GetNodes(), func(status *leatv1.NodeStatus) Node {
		node := status.GetNode()
		return Node{
			ID:          int(node.GetId()),
			Address:     node.GetAddress(),
			HTTPAddress: node.GetHttpAddress(),
			Roles: convert(node.GetRoles(), func(role leatv1.Role) string {
				return strings.ToLower(strings.TrimPrefix(role.String(), "ROLE_"))
			}),
			Online:     status.GetOnline(),
			Controller: status.GetController(),
		}
	}), err
}

func convert[From, To any](from []From, one func(From) To) []To {
	to := make([]To, len(from))
	for i, item := range from {
		to[i] = one(item)
	}
	return to
}
