package policy

import (
	"slices"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/store"
)

// ChangePartitions makes up to MaxBatch changes that a node's replicas ask for. It
// ignores those that are stale, are not the node's to ask for, or find the entry
// full: a replica asks again for what it still wants.
func ChangePartitions(txn *store.Txn, req *leatv1.ChangePartitionsRequest) error {
	if count := len(req.GetChanges()); count > MaxBatch {
		return wire.Invalid.Errorf("%d changes to partitions are too many: send up to %d at a time", count, MaxBatch)
	}
	e := newEditor(txn)
	defer e.close()
	sender := req.GetNodeId()
	if err := e.checkSender(sender, req.GetIncarnation()); err != nil {
		return err
	}
	written := map[string]bool{}
	for _, change := range req.GetChanges() {
		name := partitionName(change.GetTopicId(), change.GetPartition())
		if written[name] || e.full() {
			continue
		}
		e.spent += nameBytes
		if p, ok := partitions.Get(txn, name); ok && p.GetVersion() == change.GetVersion() {
			written[name] = e.edit(p, func(d *draft) { d.grant(sender, change) }) != p
		}
	}
	return nil
}

func (r roster) checkSender(id int32, incarnation int64) error {
	if !r.hasData(id) || r.byID[id].GetIncarnation() != incarnation {
		return wire.WrongIdentity.Errorf("node %d has been removed, replaced or started again since its start number %d: stop this process",
			id, incarnation)
	}
	return nil
}

func (d *draft) grant(sender int32, change *leatv1.PartitionChange) {
	switch kind, other := change.GetKind(), change.GetNodeId(); {
	case kind == leatv1.ChangeKind_CHANGE_KIND_RELEASE:
		d.Evicted = without(d.Evicted, sender)
	case kind == leatv1.ChangeKind_CHANGE_KIND_WITHDRAW:
		d.withdraw(sender)
	case sender != d.Leader: // the rest are for the leader to ask
	case kind == leatv1.ChangeKind_CHANGE_KIND_ADMIT:
		d.admit(other, change.GetIncarnation())
	case kind == leatv1.ChangeKind_CHANGE_KIND_DROP:
		d.drop(other)
	case kind == leatv1.ChangeKind_CHANGE_KIND_YIELD:
		d.yield(among(d.InSync, []int32{other}))
	case kind == leatv1.ChangeKind_CHANGE_KIND_STEP_DOWN:
		d.yield(d.InSync)
		d.drop(sender)
	}
}

// admit takes only the incarnation that caught up: a later one may hold less (R6).
// The leader counts the joiner until the version rises, so a refusal raises it too (R5).
func (d *draft) admit(id int32, incarnation int64) {
	d.newVersion = true
	if slices.Contains(d.Replicas, id) && d.online(id) && d.byID[id].GetIncarnation() == incarnation {
		d.InSync = union(d.InSync, id)
	}
}

// drop never leaves a leader to acknowledge with too few others (R4).
func (d *draft) drop(id int32) {
	if rest := without(d.InSync, id); id != d.Leader && len(rest) >= d.minInSync() {
		d.InSync = rest
	}
}

func (d *draft) yield(candidates []int32) {
	if id := d.successor(without(candidates, d.Leader)); id != 0 {
		d.Leader = id
	}
}

func (d *draft) withdraw(id int32) {
	if len(d.InSync) > 1 && slices.Contains(d.InSync, id) {
		d.giveUp(id)
	}
}
