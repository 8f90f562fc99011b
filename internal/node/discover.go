package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/link"
)

// discover gives an empty folder its cluster: that of any peer, or else a new one.
// It returns the peers with which it was founded, if this start took part in that.
//
// A node that has heard from all its peers that they have no cluster names a founder.
// That one founds only once every peer names it, so even nodes with different lists
// found no two clusters, and it records the cluster before anyone hears of it.
func (n *Node) discover(ctx context.Context) (cofounders []*leatv1.Node, err error) {
	f, seeds := n.folder, n.cfg.seeds()
	err = n.await(ctx, func(survey link.Survey) (waitingFor string, err error) {
		if f.ClusterID, err = theirCluster(survey, seeds); f.ClusterID != "" || err != nil {
			return "", err
		}
		if silent := silentOnes(survey, seeds); silent != "" {
			return "a peer with a cluster, or for all to say that they have none" + silent, nil
		}
		peers := []*leatv1.Introduction{n.beacon.Introduction()}
		for _, address := range seeds {
			peers = append(peers, survey.Heard[address])
		}
		if n.cfg.Join == "" {
			cofounders = nodesOf(peers)
		}
		founder := chooseFounder(peers)
		n.beacon.Update(func(own *leatv1.Introduction) { own.Founder = founder })
		dissents := func(peer *leatv1.Introduction) bool { return peer.GetFounder() != founder }
		switch {
		case founder == "" && n.cfg.Join == "":
			return "", errors.New("none of the peers can found a cluster: at least one needs the sc role and --peers")
		case founder != f.FolderID:
			return "a peer to found the cluster", nil
		case slices.ContainsFunc(peers[1:], dissents):
			return "its peers to hear from each other", nil
		}
		f.found(n.wantedID(survey))
		return "", nil
	})
	if err != nil {
		return nil, err
	}
	if err := f.save(); err != nil {
		return nil, err
	}
	n.beacon.Update(func(own *leatv1.Introduction) {
		own.ClusterId, own.Node.Id, own.Candidate, own.Founder = f.ClusterID, f.NodeID, false, ""
	})
	n.link.Follow(f.ClusterID)
	return cofounders, nil
}

func theirCluster(survey link.Survey, seeds []string) (clusterID string, err error) {
	var first string
	for _, address := range seeds {
		switch theirs := survey.Heard[address].GetClusterId(); {
		case theirs == "", wire.IsLaterEra(clusterID, theirs):
		case clusterID == "", wire.IsLaterEra(theirs, clusterID):
			clusterID, first = theirs, address
		case theirs != clusterID:
			return "", wire.WrongIdentity.Errorf("the peers at %s and %s are in different clusters: name only nodes of one", first, address)
		}
	}
	return clusterID, nil
}

func nodesOf(intros []*leatv1.Introduction) (nodes []*leatv1.Node) {
	for _, intro := range intros {
		nodes = append(nodes, intro.GetNode())
	}
	return nodes
}

// chooseFounder goes by address, which outlasts a crash or a wipe.
func chooseFounder(peers []*leatv1.Introduction) (folderID string) {
	candidates := nodesOf(slices.DeleteFunc(slices.Clone(peers), func(peer *leatv1.Introduction) bool { return !peer.GetCandidate() }))
	if len(candidates) == 0 {
		return ""
	}
	return slices.MinFunc(candidates, func(a, b *leatv1.Node) int {
		return cmp.Or(cmp.Compare(a.GetAddress(), b.GetAddress()), cmp.Compare(a.GetFolderId(), b.GetFolderId()))
	}).GetFolderId()
}

// silentOnes ends a sentence by naming the addresses that do not answer, if there are any.
func silentOnes(survey link.Survey, addresses []string) string {
	silent := slices.DeleteFunc(slices.Clone(addresses), func(address string) bool { return survey.Heard[address] != nil })
	if len(silent) == 0 {
		return ""
	}
	return fmt.Sprintf(" (no answer from %s)", strings.Join(silent, ", "))
}

// wantedID is the ID that an empty folder asks for. Zero leaves the choice to the controller.
func (n *Node) wantedID(survey link.Survey) int32 {
	position := slices.IndexFunc(n.cfg.Peers, func(address string) bool {
		return address == n.addr || survey.Heard[address].GetNode().GetFolderId() == n.folder.FolderID
	})
	if n.cfg.ID != 0 || len(n.cfg.Peers) == 0 {
		return n.cfg.ID
	}
	known := func(matches func(*leatv1.Node) bool) *leatv1.Node { return find(survey.Leader, matches).GetNode() }
	id := int32(position + 1)
	// One at a known node's address is that node, after a wipe or an interrupted start.
	if here := known(func(node *leatv1.Node) bool { return node.GetAddress() == n.addr }); here != nil {
		return here.GetId()
	}
	if position < 0 || known(func(node *leatv1.Node) bool {
		return node.GetId() == id || node.GetFolderId() == n.folder.FolderID || node.GetState() == leatv1.NodeState_NODE_STATE_VACANT
	}) != nil {
		return 0
	}
	return id
}

// checkPeers refuses a data folder that its peers show to be out of date or out of place (S7).
func (n *Node) checkPeers(survey link.Survey) error {
	f := n.folder
	known := find(survey.Latest, func(node *leatv1.Node) bool { return node.GetFolderId() == f.FolderID }).GetNode()
	if known.GetIncarnation() > f.Incarnation && known.GetStartId() != f.StartID {
		return wire.WrongIdentity.Errorf("the data folder of node %d is an out-of-date copy: it has had %d starts, and the cluster has seen %d; "+
			"use its latest folder, or join again with an empty one",
			known.GetId(), f.Incarnation, known.GetIncarnation())
	}
	var foreign []string
	for _, address := range n.cfg.seeds() {
		switch heard := survey.Heard[address]; {
		case address == n.addr || heard.GetNode().GetFolderId() == f.FolderID:
		case f.ClusterID == "" || heard.GetClusterId() == "" || wire.IsSameOrLaterEra(f.ClusterID, heard.GetClusterId()):
			return nil // one stray peer must not keep the others from starting
		default:
			foreign = append(foreign, address)
		}
	}
	if len(foreign) > 0 {
		return wire.WrongIdentity.Errorf("data folder %s belongs to another cluster than the one at %s: correct the address, or join with an empty folder",
			f.dir, strings.Join(foreign, ", "))
	}
	return nil
}
