package policy

import (
	"cmp"
	"slices"

	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// noEpoch is the last epoch of an empty log.
const noEpoch = -1

// conclude ends a partition's recovery: the nodes with the longest log become its in-sync
// set, whatever the metadata says of them. If that log is known to have been out of sync,
// the set is empty, and it takes a forced election to go on.
func (d *draft) conclude() {
	known, reported, copies := d.Recovery.GetLeaderEpoch(), nodesWith(d.Recovery.GetCopies()), d.credibleCopies()
	vouched := len(without(d.InSync, d.awaited()...)) > 0 || known == 0
	d.Recovery, d.InSync = nil, nil
	if len(copies) == 0 {
		return
	}
	longest := slices.MaxFunc(copies, compareCopies)
	best := nodesWith(slices.DeleteFunc(copies, func(c *leatv1.Copy) bool { return compareCopies(c, longest) < 0 }))
	if len(without(best, d.Replicas...)) > 0 { // it has been moved since
		replicas := union(union(among(d.Replicas, best), best...), intended(d.Partition)...)
		d.setReplicas(replicas[:len(intended(d.Partition))])
		d.Target = nil
	}
	if longest.GetLastEpoch() >= d.LeaderEpoch {
		d.LeaderEpoch = longest.GetLastEpoch() + shortLeap
	}
	if vouched || longest.GetLastEpoch() > known {
		d.InSync = among(d.Replicas, best)
		d.Evicted = union(d.Evicted, without(reported, d.Replicas...)...)
	} else {
		d.Evicted = nil
	}
}

// credibleCopies returns the logs that may hold every acknowledged record. An in-sync
// node that has reported none has an empty one.
func (d *draft) credibleCopies() []*leatv1.Copy {
	copies, witnessed := slices.Clone(d.Recovery.GetCopies()), int32(noEpoch)
	for _, c := range copies {
		if slices.Contains(d.InSync, c.GetNodeId()) {
			witnessed = max(witnessed, c.GetLastEpoch())
		}
	}
	for _, id := range without(d.InSync, slices.Concat(nodesWith(copies), d.awaited())...) {
		copies = append(copies, &leatv1.Copy{NodeId: id, LastEpoch: noEpoch})
	}
	// An epoch that was over, and of which the in-sync set has nothing, committed nothing.
	return slices.DeleteFunc(copies, func(c *leatv1.Copy) bool {
		return witnessed != noEpoch && witnessed < c.GetLastEpoch() && c.GetLastEpoch() < d.Recovery.GetLeaderEpoch()
	})
}

func compareCopies(a, b *leatv1.Copy) int {
	return cmp.Or(cmp.Compare(a.GetLastEpoch(), b.GetLastEpoch()), cmp.Compare(a.GetEnd(), b.GetEnd()))
}
