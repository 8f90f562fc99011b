package policy

import (
	"cmp"
	"math"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	scv1 "github.com/leatstream/leat/sc/proto/leat/sc/v1"
	"github.com/leatstream/leat/sc/store"
)

// A recovery adds these to what must never repeat. Each is more than the lost
// controllers can have given out without the survivor's knowing.
const (
	shortLeap = 1_000_000 // for epochs and schema IDs, which have 31 bits
	longLeap  = 1 << 40
)

// Recover makes metadata that may be out of date safe to go on from. Every node then has
// to rejoin, and no partition has a leader until each has done so or has been given up.
func Recover(state *store.State) error {
	view := state.View()
	epoch := int32(firstEpoch.get(view))
	for _, p := range partitions.List(view, "") {
		epoch = max(epoch, p.GetLeaderEpoch())
	}
	if epoch > math.MaxInt32-2*shortLeap {
		return wire.Invalid.Errorf("the cluster has been recovered so often that its leader epochs have run out: restore a backup into a new one")
	}
	epoch += shortLeap

	var err error
	commit := func(change func(*store.Txn)) {
		txn := state.View().Begin()
		change(txn)
		err = cmp.Or(err, state.Commit(txn))
	}
	commit(func(txn *store.Txn) { leapCounters(txn, epoch) })
	for _, node := range Nodes(view) {
		commit(func(txn *store.Txn) { recall(txn, node) })
	}
	for _, consumer := range consumers.List(view, "") {
		consumer.Members, consumer.Former, consumer.Generation = nil, nil, consumer.GetGeneration()+longLeap
		commit(func(txn *store.Txn) {
			consumers.Put(txn, consumerName(consumer.GetTopicId(), consumer.GetName()), consumer)
		})
	}
	for rest := partitions.List(view, ""); len(rest) > 0; {
		commit(func(txn *store.Txn) {
			e := newEditor(txn)
			defer e.close()
			rest = e.editEach(rest, func(d *draft) { d.doubt(epoch) })
		})
	}
	return err
}

func leapCounters(txn *store.Txn, epoch int32) {
	firstEpoch.raiseTo(txn, uint64(epoch))
	for _, c := range []counter{taskGenerations, specVersions, tokensVersion, definitionsVersion} {
		c.add(txn, longLeap)
	}
	changeRegistry(txn, func(registry *scv1.Registry) {
		registry.Changes += longLeap
		registry.HighestId += min(shortLeap, math.MaxInt32-1-registry.HighestId)
	})
}

// recall has a node register again, which also ends its tasks' assignments.
func recall(txn *store.Txn, node *leatv1.Node) {
	if node.GetState() != vacant {
		node.State, node.Rejoining = stopped, true
		nodes.Put(txn, nodeName(node.GetId()), node)
	}
}

// doubt has a partition wait for the nodes to say what they hold of it.
func (d *draft) doubt(epoch int32) {
	known := d.LeaderEpoch
	if d.Recovery != nil { // an earlier recovery never got as far as a leader
		known = d.Recovery.GetLeaderEpoch()
	}
	d.Recovery, d.LeaderEpoch = &leatv1.Recovery{LeaderEpoch: known}, epoch
	d.Version += longLeap
}

// awaited returns the nodes that have yet to say what they hold.
func (r roster) awaited() []int32 {
	return keep(r.ids, func(id int32) bool { return r.byID[id].GetRejoining() })
}
