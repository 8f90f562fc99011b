package policy

import (
	"cmp"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/store"
)

// ElectLeader has a partition's first in-sync replica that is online lead it. With
// force, if too few of them are online, the replicas that are become the set.
func ElectLeader(txn *store.Txn, req *leatv1.ElectLeaderRequest) (*leatv1.Partition, error) {
	name := label(req.GetTopic(), req.GetPartition())
	return once(txn, req, name, func() (*leatv1.Partition, error) {
		p, err := partition(txn, req.GetTopic(), req.GetPartition())
		if err != nil {
			return nil, err
		}
		e := newEditor(txn)
		defer e.close()
		if p.GetRecovery() != nil {
			return e.electUnheard(name, p, req.GetForce())
		}
		members, present := keep(p.GetInSync(), e.online), keep(p.GetReplicas(), e.online)
		if len(present) == 0 {
			return nil, wire.Invalid.Errorf("partition %s has no replica online, so not even --force can give it a leader: start %s",
				name, nodeList(p.GetReplicas(), "or"))
		}
		if len(members) == 0 && !req.GetForce() {
			return nil, noCandidate(name, p.GetInSync(), present)
		}
		return e.edit(p, func(d *draft) {
			if req.GetForce() && len(members) < d.minInSync() {
				d.InSync, d.newEpoch = present, true
			}
			d.Leader = cmp.Or(union(members, present...)...)
		}), nil
	})
}

// electUnheard ends a partition's recovery with the copies that are known so far.
func (e *editor) electUnheard(name string, p *leatv1.Partition, force bool) (*leatv1.Partition, error) {
	if !force {
		return nil, wire.Invalid.Errorf("partition %s is being recovered: see `leat cluster status` for what it waits for, or use --force to go on "+
			"with the nodes that have rejoined, and lose any acknowledged records that are not there", name)
	}
	elected := e.edit(p, func(d *draft) {
		if d.conclude(); len(d.InSync) == 0 {
			d.InSync = keep(d.Replicas, e.online)
		}
		d.Leader = d.successor(d.InSync)
	})
	if elected.GetLeader() == 0 {
		return nil, wire.Invalid.Errorf("partition %s has no replica online that could lead it: start %s", name, nodeList(elected.GetReplicas(), "or"))
	}
	return elected, nil
}

func noCandidate(name string, inSync, present []int32) error {
	if len(inSync) == 0 {
		return wire.Invalid.Errorf("partition %s has no in-sync replica left: --force goes on with what is on %s, "+
			"and loses any acknowledged records that are not there", name, nodeList(present, "and"))
	}
	return wire.Invalid.Errorf("partition %s has no in-sync replica online: start %s, or use --force to go on with what is on %s "+
		"and lose any acknowledged records that are not there", name, nodeList(inSync, "or"), nodeList(present, "and"))
}
