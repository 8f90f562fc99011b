package cli

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"slices"

	"github.com/spf13/cobra"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/downlink"
	"github.com/leatstream/leat/internal/agent/deploy"
	"github.com/leatstream/leat/internal/agent/spec"
	"github.com/leatstream/leat/internal/config"
)

// A laneCall is the lane that a command is about, and a connection to its agents.
type laneCall struct {
	*downlink.Client
	node, lane string
	// kind is empty if the caller can see no such lane, which the node will explain.
	kind spec.Kind
	// status has the latest of: why the connection was lost, or nil once it is back.
	status chan error
}

// withLane gives a command whose arguments begin NODE LANE its flag, and returns a RunE for the action.
func (a *app) withLane(cmd *cobra.Command, action func(context.Context, *laneCall) error) func(*cobra.Command, []string) error {
	var addresses []string
	cmd.Flags().Var(parsed(&addresses, config.ParseAddresses), "http", "reach the nodes' HTTP ports at `HOST:PORT[,...]` (default where they say)")
	return func(cmd *cobra.Command, args []string) error {
		call := &laneCall{node: args[0], lane: args[1], status: make(chan error, 1)}
		if err := a.connectLane(cmd.Context(), call, addresses); err != nil {
			return err
		}
		defer call.Close()
		return action(cmd.Context(), call)
	}
}

func (a *app) connectLane(ctx context.Context, call *laneCall, addresses []string) error {
	c, err := a.connect(ctx)
	if err != nil {
		return err
	}
	defer c.Close()
	if call.kind, err = findLaneKind(ctx, c.Admin(), call.node, call.lane); err != nil {
		return err
	}
	if addresses == nil {
		if addresses, err = findHTTPPorts(ctx, c.Admin()); err != nil {
			return err
		}
	}
	access, err := config.FindAccess(a.cluster, a.profile)
	if err == nil {
		err = a.override(&access)
	}
	if err != nil {
		return err
	}
	settings, err := access.TLSConfig()
	if err != nil {
		return err
	}
	call.Client, err = downlink.Connect(ctx, downlink.Addresses(addresses...), downlink.TLS(settings), downlink.Token(access.Token),
		downlink.Timeout(a.patience()), downlink.OnStatus(call.setStatus))
	if errors.Is(err, downlink.ErrUnavailable) {
		return advise(err, "if the HTTP port has another address from here, pass --http")
	}
	return err
}

func (call *laneCall) setStatus(lost error) {
	select {
	case <-call.status: // the latest takes its place
	default:
	}
	call.status <- lost
}

func findLaneKind(ctx context.Context, admin *client.Admin, node, lane string) (spec.Kind, error) {
	all, _, err := admin.Definitions(ctx, deploy.Kind)
	for _, d := range all {
		t, err := deploy.Parse([]byte(d.Text))
		if _, matches := t.Match(node); err == nil && matches && t.Lane(lane) != nil {
			return t.Lane(lane).Kind, nil
		}
	}
	return "", err
}

// findHTTPPorts returns the nodes' ports in any order, but with those that are online first.
func findHTTPPorts(ctx context.Context, admin *client.Admin) ([]string, error) {
	nodes, err := admin.Nodes(ctx)
	if err != nil {
		return nil, err
	}
	rand.Shuffle(len(nodes), func(i, j int) { nodes[i], nodes[j] = nodes[j], nodes[i] })
	var online, others []string
	for _, n := range nodes {
		switch {
		case n.HTTPAddress == "":
		case isLoopback(n.HTTPAddress) && !isLoopback(n.Address): // from here, that may be another cluster's
		case n.Online:
			online = append(online, n.HTTPAddress)
		default:
			others = append(others, n.HTTPAddress)
		}
	}
	if len(online)+len(others) == 0 {
		return nil, errors.New("the nodes serve HTTP only to their own machines; pass --http with an address that leads to one, or start them with another --http")
	}
	return slices.Concat(online, others), nil
}

func isLoopback(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}
