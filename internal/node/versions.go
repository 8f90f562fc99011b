package node

import (
	"context"
	"maps"
	"slices"
	"time"

	"google.golang.org/grpc"

	"github.com/leatstream/leat/internal/version"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/link"
)

func (n *Node) vetCall(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	if err := n.beacon.Vet(ctx); err != nil {
		return nil, err
	}
	return handle(ctx, request)
}

// vetStream lets any node hear the pulse, which is how it learns this one's version.
func (n *Node) vetStream(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	if info.FullMethod != leatv1.Presence_Pulse_FullMethodName {
		if err := n.beacon.Vet(stream.Context()); err != nil {
			return err
		}
	}
	return handle(service, stream)
}

// probeVersions refuses a start that the running cluster could not speak to, while the data
// folder is still as the former release left it.
func (n *Node) probeVersions(ctx context.Context, remembered []string) error {
	survey := n.probe(ctx, slices.Concat(n.cfg.seeds(), remembered))
	var controllers []string // they are asked too, so that the one that leads can list the refusal
	for _, stranger := range n.strangers(survey) {
		controllers = append(controllers, stranger.GetControllers()...)
	}
	if len(controllers) > 0 {
		survey = n.probe(ctx, slices.Concat(n.cfg.seeds(), remembered, controllers))
	}
	if err := n.checkVersions(survey); err != nil {
		return err
	}

	// The controllers may speak to members that this node cannot. Those are asked as well,
	// since a node that has just died is still on record as online.
	var doubtful []string
	for _, heard := range survey.Heard {
		for _, member := range heard.GetNodes() {
			if node := member.GetNode(); member.GetOnline() && !version.Compatible(node.GetVersion(), n.cfg.Version) && heard.GetLeads() {
				doubtful = append(doubtful, node.GetAddress())
			}
		}
	}
	if strangers := n.strangers(n.probe(ctx, doubtful)); len(strangers) > 0 {
		return n.mismatch(strangers[0])
	}
	return nil
}

// probe listens to some addresses for a moment, or until one of them leads.
func (n *Node) probe(ctx context.Context, addresses []string) link.Survey {
	self := link.NewBeacon(&leatv1.Introduction{Node: &leatv1.Node{Id: n.folder.NodeID, Version: n.cfg.Version}}, n.cfg.Logger)
	probe := link.New(link.Ear{Self: self, Dialer: n.cfg.Dialer, Pool: n.cfg.Pool, TLS: n.tls.asNode}, addresses, nil)
	defer probe.Close()
	probe.Follow(n.folder.ClusterID)
	for deadline := time.After(surveyTime); ; {
		survey := probe.Survey()
		if survey.Complete || survey.Leader != nil {
			return survey
		}
		select {
		case <-survey.Changed:
		case <-deadline:
			return survey
		case <-ctx.Done():
			return survey
		}
	}
}

// checkVersions refuses a start that strangers leave no hope of a cluster. A stray
// one must not keep the others from starting.
func (n *Node) checkVersions(survey link.Survey) error {
	strangers := n.strangers(survey)
	seesCluster := n.folder.ClusterID != "" ||
		slices.ContainsFunc(slices.Collect(maps.Values(survey.Heard)), func(heard *leatv1.Introduction) bool { return heard.GetClusterId() != "" })
	for _, stranger := range strangers {
		controllers := stranger.GetControllers()
		others := slices.DeleteFunc(slices.Clone(controllers), func(address string) bool {
			return slices.ContainsFunc(strangers, func(each *leatv1.Introduction) bool { return each.GetNode().GetAddress() == address })
		})
		noQuorum := len(controllers) > 0 && 2*len(others) <= len(controllers)
		if survey.Leader == nil && (stranger.GetLeads() || noQuorum || !seesCluster && survey.Complete) {
			return n.mismatch(stranger)
		}
	}
	return nil
}

// strangers leaves out those of other clusters.
func (n *Node) strangers(survey link.Survey) (found []*leatv1.Introduction) {
	for _, address := range slices.Sorted(maps.Keys(survey.Strangers)) {
		if stranger := survey.Strangers[address]; n.folder.ClusterID == "" || wire.IsSameOrLaterEra(stranger.GetClusterId(), n.folder.ClusterID) {
			found = append(found, stranger)
		}
	}
	return found
}

func (n *Node) mismatch(stranger *leatv1.Introduction) error {
	node := stranger.GetNode()
	return link.CheckVersion(link.Name(node, node.GetAddress()), node.GetVersion(), "this node", n.cfg.Version)
}
