package policy

import (
	"slices"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/store"
)

const (
	starting = leatv1.NodeState_NODE_STATE_STARTING
	online   = leatv1.NodeState_NODE_STATE_ONLINE
	offline  = leatv1.NodeState_NODE_STATE_OFFLINE
	stopped  = leatv1.NodeState_NODE_STATE_STOPPED
	vacant   = leatv1.NodeState_NODE_STATE_VACANT
)

// A roster is the nodes of the cluster, read once.
type roster struct {
	ids  []int32 // in order
	byID map[int32]*leatv1.Node
}

func readRoster(r store.Reader) roster {
	all := roster{byID: map[int32]*leatv1.Node{}}
	for _, node := range Nodes(r) {
		all.ids = append(all.ids, node.GetId())
		all.byID[node.GetId()] = node
	}
	return all
}

func (r roster) node(id int32) (*leatv1.Node, error) {
	if node, ok := r.byID[id]; ok {
		return node, nil
	}
	return nil, wire.Invalid.Errorf("node %d is not in the cluster: see `leat node list`", id)
}

func (r roster) online(id int32) bool   { return r.byID[id].GetState() == online }
func (r roster) draining(id int32) bool { return r.byID[id].GetDraining() }

// hasData is false once a node has been removed, or its data given up.
func (r roster) hasData(id int32) bool { return r.byID[id] != nil && r.byID[id].GetState() != vacant }

// spus returns the nodes that take replicas, online or not.
func (r roster) spus() []int32 {
	return keep(r.ids, func(id int32) bool { return isSPU(r.byID[id]) && !r.draining(id) })
}

// destinations returns the nodes that a replica could be copied to now.
func (r roster) destinations() []int32 { return keep(r.spus(), r.online) }

func isSPU(node *leatv1.Node) bool { return slices.Contains(node.GetRoles(), leatv1.Role_ROLE_SPU) }
