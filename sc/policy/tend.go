package policy

import (
	"cmp"
	"slices"

	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/store"
)

// Chores is what Tend does besides the necessary.
type Chores struct {
	// Balance gives leadership back to preferred leaders that are online and in sync.
	Balance bool
}

// Tend brings one page of partitions in line with the nodes: it shrinks in-sync
// sets, starts moves off draining nodes, finishes moves and elects leaders. A pass
// begins with an empty name, and is over when Tend returns one.
func Tend(txn *store.Txn, from string, chores Chores) (next string) {
	e := newEditor(txn)
	defer e.close()
	if from == "" {
		for _, former := range formerNodes.List(txn, "") {
			e.dropTombstones(former.GetId()) // any that its removal had no room for
		}
	}
	return e.editPage(from, func(d *draft) {
		d.settle()
		if chores.Balance {
			d.restoreLeader()
		}
	})
}

// TendingDue reports whether a change may have left work for Tend. Unless a node has changed, it
// costs as much as the change, however many partitions there are.
func TendingDue(change store.Change) bool {
	if touches(change, string(nodes)) {
		return true
	}
	view := change.View
	trial := newEditor(view.Begin()) // never committed
	return slices.ContainsFunc(changedPartitions(change), func(p *leatv1.Partition) bool { return trial.edit(p, (*draft).settle) != p }) ||
		slices.ContainsFunc(formerNodes.Names(view, "", -1), func(former string) bool { return len(tombstones.Names(view, former, 1)) > 0 })
}

// settle leaves nothing for another call to do until something else changes.
func (d *draft) settle() {
	d.giveUp(without(keepers(d.Partition), keep(keepers(d.Partition), d.hasData)...)...)
	if d.Recovery != nil {
		if len(d.awaited()) > 0 {
			return
		}
		d.conclude()
	}
	d.shrink()
	d.drain()
	d.finishMove()
	if !d.online(d.Leader) {
		d.Leader = d.successor(d.InSync)
	}
}

// giveUp forgets the copies of nodes that have lost them, even if no other is left.
func (d *draft) giveUp(ids ...int32) {
	d.InSync, d.Evicted = without(d.InSync, ids...), without(d.Evicted, ids...)
	d.dropCopies(ids...)
	if slices.Contains(ids, d.Leader) {
		d.Leader = d.successor(d.InSync)
	}
}

// shrink drops absent replicas only if writes can then go on. Otherwise any of
// them may be the first to return, and has to be able to lead.
func (d *draft) shrink() {
	if present := keep(d.InSync, d.online); len(present) < len(d.InSync) && len(present) >= d.minInSync() {
		d.InSync = present
	}
}

// successor returns the best leader of those candidates that are online, or zero.
func (d *draft) successor(candidates []int32) int32 {
	if candidates = keep(candidates, d.online); len(candidates) == 0 {
		return 0
	}
	preferred := intended(d.Partition)[0]
	return slices.MinFunc(candidates, func(a, b int32) int {
		return cmp.Or(prefer(d.stays(a), d.stays(b)), prefer(a == preferred, b == preferred),
			cmp.Compare(d.loads[a].leaders, d.loads[b].leaders))
	})
}

func (d *draft) restoreLeader() {
	if id := d.Replicas[0]; d.online(id) && d.stays(id) && slices.Contains(d.InSync, id) {
		d.Leader = id
	}
}

// stays reports whether a replica is not on its way out.
func (d *draft) stays(id int32) bool {
	return !d.draining(id) && slices.Contains(intended(d.Partition), id)
}
