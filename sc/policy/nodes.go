package policy

import (
	"slices"

	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/store"
)

// Nodes returns the registered nodes, by ID.
func Nodes(r store.Reader) []*leatv1.Node { return nodes.List(r, "") }

// CheckRegistered refuses a node that has never registered. One that was removed
// passes, so that its assignments can tell it so.
func CheckRegistered(r store.Reader, id int32) error {
	if lastKnown(r, id) == nil {
		return wire.Invalid.Errorf("node %d has not registered", id)
	}
	return nil
}

// lastKnown returns the node that has an ID or last had it, or nil.
func lastKnown(r store.Reader, id int32) *leatv1.Node {
	node, ok := nodes.Get(r, nodeName(id))
	if !ok {
		node, _ = formerNodes.Get(r, nodeName(id))
	}
	return node
}

// SetOnline records whether an incarnation that has registered, and has not left, answers.
func SetOnline(txn *store.Txn, id int32, incarnation int64, answers bool) {
	if answers {
		setState(txn, id, incarnation, online, offline)
	} else {
		setState(txn, id, incarnation, offline, online)
	}
}

// Leave records that an incarnation is stopping. Tend hands over what it leads.
func Leave(txn *store.Txn, id int32, incarnation int64) {
	setState(txn, id, incarnation, stopped, starting, online, offline)
}

func setState(txn *store.Txn, id int32, incarnation int64, to leatv1.NodeState, from ...leatv1.NodeState) {
	node, _ := nodes.Get(txn, nodeName(id))
	if node.GetIncarnation() == incarnation && slices.Contains(from, node.GetState()) {
		node.State = to
		nodes.Put(txn, nodeName(id), node)
	}
}

// RemoveNode takes a node that holds no replicas out of the cluster. Tend clears
// any of its evictions and tombstones that the transaction has no room for.
func RemoveNode(txn *store.Txn, req *leatv1.RemoveNodeRequest) error {
	id := req.GetNodeId()
	return doOnce(txn, req, nodeName(id), func() error {
		e := newEditor(txn)
		defer e.close()
		node, err := e.node(id)
		if err != nil {
			return err
		}
		if slices.Equal(keep(e.ids, e.controls), []int32{id}) {
			return wire.Invalid.Errorf("node %d is the last controller: add another before you remove it", id)
		}
		if held := e.loads[id].replicas; held > 0 {
			return wire.Invalid.Errorf("node %d still holds %s: run `leat node drain %[1]d`, and remove it once it holds none",
				id, counted(held, "replica"))
		}
		nodes.Delete(txn, nodeName(id))
		loads.Delete(txn, nodeName(id))
		formerNodes.Put(txn, nodeName(id), node)
		retireFolder(txn, node)
		e.forget(id)
		return nil
	})
}

func (r roster) controls(id int32) bool {
	return r.hasData(id) && slices.Contains(r.byID[id].GetRoles(), leatv1.Role_ROLE_SC)
}

// ReplaceNode gives up the data of a node that is not online, and keeps its place
// for an empty one. Call it until it is done.
func ReplaceNode(txn *store.Txn, req *leatv1.ReplaceNodeRequest) (done bool, err error) {
	id := req.GetNodeId()
	result, err := once(txn, req, nodeName(id), func() (*emptypb.Empty, error) {
		e := newEditor(txn)
		defer e.close()
		node, err := e.node(id)
		if err != nil {
			return nil, err
		}
		if e.online(id) {
			return nil, wire.Invalid.Errorf("node %d is online, and replacing it gives up its data: stop it first, or use `leat node drain %[1]d`", id)
		}
		if node.GetState() != vacant {
			retireFolder(txn, node)
			node.State, node.FolderId, node.StartId, node.Rejoining = vacant, "", "", false
			nodes.Put(txn, nodeName(id), node)
		}
		if e.forget(id); e.full() {
			return nil, nil
		}
		return new(emptypb.Empty), nil
	})
	return result != nil, err
}

// retireFolder keeps a node's data folder from ever registering again.
func retireFolder(txn *store.Txn, node *leatv1.Node) {
	if node.GetFolderId() != "" {
		formerFolders.Put(txn, node.GetFolderId(), wrapperspb.Int32(node.GetId()))
		renewals.Delete(txn, nodeName(node.GetId()))
	}
}

// forget gives up as much of what a node held as there is room for.
func (e *editor) forget(id int32) {
	e.dropTombstones(id)
	e.editEach(partitions.List(e.txn, ""), func(d *draft) { d.giveUp(id) })
}
