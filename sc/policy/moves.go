package policy

import (
	"cmp"
	"slices"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/store"
)

// MovePartition begins to move a partition, in place of any move under way.
func MovePartition(txn *store.Txn, req *leatv1.MovePartitionRequest) error {
	return doOnce(txn, req, label(req.GetTopic(), req.GetPartition()), func() error {
		p, err := partition(txn, req.GetTopic(), req.GetPartition())
		if err != nil {
			return err
		}
		e := newEditor(txn)
		defer e.close()
		if err := e.checkTarget(req.GetTo(), len(original(p)), p.GetReplicas()); err != nil {
			return wire.Invalid.Errorf("partition %s cannot be moved: %v", label(req.GetTopic(), req.GetPartition()), err)
		}
		e.edit(p, func(d *draft) {
			d.move(req.GetTo())
			d.settle()
		})
		return nil
	})
}

// checkTarget checks the nodes named for a partition. Only its present ones may be away.
func (r roster) checkTarget(target []int32, want int, present []int32) error {
	if len(target) != want {
		return wire.Invalid.Errorf("name as many nodes as its topic has replicas (%d), not %d", want, len(target))
	}
	for i, id := range target {
		switch node, err := r.node(id); {
		case err != nil:
			return err
		case slices.Contains(target[:i], id):
			return wire.Invalid.Errorf("node %d is named twice, and each replica needs a node of its own", id)
		case !isSPU(node):
			return wire.Invalid.Errorf("node %d is not an SPU, so choose another", id)
		case node.GetDraining():
			return wire.Invalid.Errorf("node %d is draining, so choose another or cancel the drain", id)
		case !r.online(id) && !slices.Contains(present, id):
			return wire.Invalid.Errorf("node %d is not online, so start it or choose another", id)
		}
	}
	return nil
}

// original returns the replicas from before any move under way, which stay first.
func original(p *leatv1.Partition) []int32 { return p.GetReplicas()[:len(intended(p))] }

// intended returns the replicas from after any move under way.
func intended(p *leatv1.Partition) []int32 {
	if len(p.GetTarget()) > 0 {
		return p.GetTarget()
	}
	return p.GetReplicas()
}

// move sets the target. What an earlier move has brought in sync stays to the end,
// since the in-sync set may not be able to spare it.
func (d *draft) move(target []int32) {
	d.setReplicas(union(union(original(d.Partition), target...), d.InSync...))
	d.Target = target
}

func (d *draft) setReplicas(replicas []int32) {
	d.Evicted = keep(without(holders(d.Partition), replicas...), d.hasData)
	slices.Sort(d.Evicted)
	d.Replicas = replicas
}

func (d *draft) finishMove() {
	if len(d.Target) == 0 || !d.arrived() {
		return
	}
	d.setReplicas(d.Target)
	d.InSync, d.Target = among(d.Target, d.InSync), nil
	if !slices.Contains(d.InSync, d.Leader) {
		d.Leader = d.successor(d.InSync)
	}
}

// arrived reports whether the target can do without the other replicas.
func (d *draft) arrived() bool {
	inSync := among(d.InSync, d.Target)
	present := len(keep(inSync, d.online))
	if len(inSync) == len(d.Target) && present > 0 {
		return true
	}
	// A move that brings in no node, such as a cancelled one, waits for no absent one.
	addsNone := len(without(d.Target, original(d.Partition)...)) == 0
	return addsNone && (len(inSync) == len(d.InSync) || present >= d.minInSync())
}

// drain moves each replica on a draining node to the node that holds the least,
// unless one has a copy already.
func (d *draft) drain() {
	for i, id := range intended(d.Partition) {
		if !d.draining(id) {
			continue
		}
		target := slices.Clone(intended(d.Partition))
		free := without(d.destinations(), target...)
		if len(free) == 0 {
			return
		}
		target[i] = slices.MinFunc(free, func(a, b int32) int {
			return cmp.Or(prefer(slices.Contains(d.Replicas, a), slices.Contains(d.Replicas, b)),
				cmp.Compare(d.loads[a].replicas, d.loads[b].replicas))
		})
		d.move(target)
	}
}
