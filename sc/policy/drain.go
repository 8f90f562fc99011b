package policy

import (
	"slices"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/store"
)

// DrainNode marks a node, so that Tend moves its replicas away. Cancelling also
// calls off as many of the moves away from it as the transaction has room for.
func DrainNode(txn *store.Txn, req *leatv1.DrainNodeRequest) error {
	id := req.GetNodeId()
	return doOnce(txn, req, nodeName(id), func() error {
		e := newEditor(txn)
		defer e.close()
		node, err := e.node(id)
		if err != nil || node.GetDraining() != req.GetCancel() {
			return err
		}
		node.Draining = !req.GetCancel()
		if req.GetCancel() {
			e.editEach(partitions.List(txn, ""), func(d *draft) { d.keepOn(id) })
		} else if err := e.checkDrain(id); err != nil {
			return err
		}
		nodes.Put(txn, nodeName(id), node)
		return nil
	})
}

func (e *editor) checkDrain(id int32) error {
	destinations := e.destinations()
	for _, p := range partitions.List(e.txn, "") {
		replicas := intended(p)
		if slices.Contains(replicas, id) && len(without(destinations, replicas...)) < len(keep(replicas, e.draining)) {
			return wire.Invalid.Errorf("node %d cannot be drained, as no other SPU that is online can take its replica of topic %q: "+
				"add a node first or, if this one is dead, use `leat node replace %[1]d`", id, topicByID(e.txn, p.GetTopicId()).GetName())
		}
	}
	return nil
}

// keepOn calls off a move that would take the partition off a node.
func (d *draft) keepOn(id int32) {
	if before := original(d.Partition); slices.Contains(before, id) && !d.stays(id) {
		d.move(before)
		d.settle()
	}
}
