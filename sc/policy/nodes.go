package policy

import (
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/store"
)

const (
	// MaxBatch is how many partitions or tombstones one transaction goes through.
	MaxBatch     = 4096
	maxNodeBytes = 4 << 10
)

// Nodes returns the registered nodes, by ID.
func Nodes(r store.Reader) []*leatv1.Node { return nodes.List(r, "") }

// CheckRegistered refuses a node that has never registered.
func CheckRegistered(r store.Reader, id int32) error {
	if _, ok := nodes.Get(r, nodeName(id)); !ok {
		return wire.Invalid.Errorf("node %d has not registered", id)
	}
	return nil
}

func spuIDs(r store.Reader) (ids []int32) {
	for _, node := range Nodes(r) {
		if slices.Contains(node.GetRoles(), leatv1.Role_ROLE_SPU) {
			ids = append(ids, node.GetId())
		}
	}
	return ids
}

// Register records a node that has started, and raises the epoch of all that it
// leads. That may take several transactions: call it until it is done. Its place
// is stored, so even across a crash no epoch is raised twice for one incarnation.
func Register(txn *store.Txn, clusterID string, req *leatv1.RegisterRequest) (done bool, err error) {
	node := req.GetNode()
	if err := checkIdentity(txn, clusterID, req); err != nil {
		return false, err
	}
	name := nodeName(node.GetId())
	if known, _ := nodes.Get(txn, name); !proto.Equal(known, node) {
		nodes.Put(txn, name, node)
		return renewLeadership(txn, node.GetId(), ""), nil
	}
	if next, ok := renewals.Get(txn, name); ok {
		return renewLeadership(txn, node.GetId(), next.GetValue()), nil
	}
	return true, nil
}

func renewLeadership(txn *store.Txn, node int32, from string) (done bool) {
	batch, next := partitions.Page(txn, from, MaxBatch)
	for _, p := range batch {
		if p.GetLeader() == node {
			p.LeaderEpoch++
			partitions.Put(txn, partitionName(p), p)
		}
	}
	if next == "" {
		renewals.Delete(txn, nodeName(node))
		return true
	}
	renewals.Put(txn, nodeName(node), wrapperspb.String(next))
	return false
}

func checkIdentity(r store.Reader, clusterID string, req *leatv1.RegisterRequest) error {
	node := req.GetNode()
	switch {
	case node.GetId() <= 0 || node.GetFolderId() == "":
		return wire.Invalid.Errorf("a node needs an ID above zero and the ID of its data folder")
	case proto.Size(node) > maxNodeBytes:
		return wire.Invalid.Errorf("node %d describes itself in more than %d bytes", node.GetId(), maxNodeBytes)
	case req.GetClusterId() != clusterID:
		return wire.WrongIdentity.Errorf("the data folder of node %d belongs to cluster %s, and this is cluster %q",
			node.GetId(), quote(req.GetClusterId()), clusterID)
	}
	for _, known := range Nodes(r) {
		if err := checkAgainst(known, node); err != nil {
			return err
		}
	}
	return nil
}

// checkAgainst refuses a node that claims part of a known one's identity without
// being that node, as it was or at its next start.
func checkAgainst(known, node *leatv1.Node) error {
	sameID, sameFolder := known.GetId() == node.GetId(), known.GetFolderId() == node.GetFolderId()
	switch {
	case !sameID && sameFolder:
		return wire.WrongIdentity.Errorf("node %d has the data folder of node %d, or a copy of it", node.GetId(), known.GetId())
	case !sameID:
		return nil
	case !sameFolder:
		return wire.WrongIdentity.Errorf("node %d is known with another data folder: this one was wiped or swapped", node.GetId())
	case proto.Equal(known, node) || node.GetStartId() != "" && node.GetStartId() == known.GetStartId():
		return nil
	case node.GetIncarnation() > known.GetIncarnation()+1:
		return wire.WrongIdentity.Errorf("the controller's files are an out-of-date copy: this is start number %d of node %d, "+
			"and the last that they know of is number %d", node.GetIncarnation(), node.GetId(), known.GetIncarnation())
	case node.GetIncarnation() <= known.GetIncarnation():
		return wire.WrongIdentity.Errorf("the data folder of node %d is an out-of-date copy: this is its start number %d, "+
			"and the cluster has already seen number %d", node.GetId(), node.GetIncarnation(), known.GetIncarnation())
	}
	return nil
}
