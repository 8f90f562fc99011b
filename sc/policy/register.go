package policy

import (
	"slices"

	"google.golang.org/protobuf/proto"

	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	scv1 "github.com/leatstream/leat/sc/proto/leat/sc/v1"
	"github.com/leatstream/leat/sc/store"
)

// Register records a node that has started, and ends all that its earlier
// incarnations led. That may take several transactions: call it until it returns
// the node, which is then online. Its place is stored, so a retry only goes on.
func Register(txn *store.Txn, clusterID string, req *leatv1.RegisterRequest) (recorded *leatv1.Node, err error) {
	e := newEditor(txn)
	defer e.close()
	node, err := e.identify(clusterID, req)
	if err != nil {
		return nil, err
	}
	id, name := node.GetId(), nodeName(node.GetId())
	known := e.byID[id]
	node.State, node.Draining = known.GetState(), known.GetDraining()
	retried := proto.Equal(node, known)
	if retried && e.online(id) {
		return known, nil
	}

	renewal, _ := renewals.Get(txn, name)
	if !retried || known.GetState() != starting {
		emptied := known.GetFolderId() != node.GetFolderId()
		if emptied {
			retireFolder(txn, known)
			formerNodes.Delete(txn, name)
			e.dropTombstones(id)
		}
		renewal = &scv1.Renewal{Empty: emptied || renewal.GetEmpty()}
	}
	node.State = starting
	e.byID[id] = node
	renewal.Next = e.editPage(renewal.GetNext(), func(d *draft) {
		if renewal.GetEmpty() {
			d.giveUp(id)
		} else {
			d.restarted(id)
		}
	})
	if renewal.GetNext() == "" {
		node.State, recorded = online, node
		renewals.Delete(txn, name)
	} else {
		renewals.Put(txn, name, renewal)
	}
	nodes.Put(txn, name, node)
	return recorded, nil
}

// restarted lets a node that may have lost the end of its log lead only if no other
// can, and then in a new epoch (R11).
func (d *draft) restarted(id int32) {
	if d.Leader == id || d.Leader == 0 && slices.Contains(d.InSync, id) {
		if d.Leader = d.successor(d.InSync); d.Leader == 0 {
			d.Leader, d.newEpoch = id, true
		}
	}
}
