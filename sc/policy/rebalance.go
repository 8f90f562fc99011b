package policy

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/store"
)

// Rebalance begins the moves that bring the replicas, and then the preferred
// leaders, of the SPUs that are online and not draining within one of each other.
// It counts a move under way as finished. Call it until it changes no partition.
func Rebalance(txn *store.Txn) (changed int64) {
	e := newEditor(txn)
	defer e.close()
	plan := newPlan(e.destinations(), partitions.List(txn, ""))
	for more := len(plan.nodes) > 1; more && plan.bytes < roomBytes; {
		more = plan.improve()
	}
	for _, s := range plan.slots {
		if !e.full() && !slices.Equal(s.replicas, intended(s.partition)) {
			changed++
			e.edit(s.partition, func(d *draft) {
				d.move(s.replicas)
				d.settle()
				d.restoreLeader()
			})
		}
	}
	return changed
}

// A plan is where every partition is meant to be.
type plan struct {
	nodes   []int32
	slots   []*slot
	loads   tally
	cursors map[search]int // where each search last ended, so that the next is short
	bytes   int            // at least what the changes take to write
}

type slot struct {
	partition *leatv1.Partition
	replicas  []int32
	touched   bool
}

// A search is for a partition that has a replica on one node, as its preferred
// leader or not, and has one on another node or not.
type search struct {
	from, to      int32
	leads, shared bool
}

func newPlan(nodes []int32, all []*leatv1.Partition) *plan {
	p := &plan{nodes: nodes, loads: tally{}, cursors: map[search]int{}}
	sizes := map[uint64]float64{}
	for _, partition := range all {
		replicas := intended(partition)
		p.slots = append(p.slots, &slot{partition: partition, replicas: replicas})
		p.loads.add(replicas, replicas[0], +1)
		sizes[partition.GetTopicId()]++
	}
	// Topics are interleaved, so that each gives its share of the moves.
	depth := func(s *slot) float64 {
		return (float64(s.partition.GetIndex()) + 0.5) / sizes[s.partition.GetTopicId()]
	}
	slices.SortStableFunc(p.slots, func(a, b *slot) int { return cmp.Compare(depth(a), depth(b)) })
	return p
}

// improve takes one step towards balance, if one is left. No step unsettles the
// replicas, or once they are even the leaders, so the steps come to an end.
func (p *plan) improve() bool {
	byLeaders := func(a, b int32) int { return cmp.Compare(p.loads[a].leaders, p.loads[b].leaders) }
	byReplicas := func(a, b int32) int {
		return cmp.Or(cmp.Compare(p.loads[a].replicas, p.loads[b].replicas), byLeaders(a, b))
	}
	if from, to := slices.MaxFunc(p.nodes, byReplicas), slices.MinFunc(p.nodes, byReplicas); p.loads[from].replicas > p.loads[to].replicas+1 {
		leads := p.leadsMore(from, to)
		if !p.shift(search{from: from, to: to, leads: leads}) {
			p.shift(search{from: from, to: to, leads: !leads})
		}
		return true
	}
	from, to := slices.MaxFunc(p.nodes, byLeaders), slices.MinFunc(p.nodes, byLeaders)
	if !p.leadsMore(from, to) {
		return false
	}
	if !p.passLead(from) {
		// The two share no partition that from leads, so one has to be copied.
		p.shift(search{from: from, to: to, leads: true})
		if p.loads[to].replicas > p.loads[from].replicas+1 {
			p.shift(search{from: to, to: from})
		}
	}
	return true
}

func (p *plan) leadsMore(a, b int32) bool { return p.loads[a].leaders > p.loads[b].leaders+1 }

// passLead has a node lead one partition fewer and copies nothing: the lead goes by
// the shortest chain of shared partitions to a node that leads at least two fewer.
func (p *plan) passLead(first int32) bool {
	reached, before := []int32{first}, map[int32]int32{}
	for i := 0; i < len(reached); i++ {
		for _, to := range without(p.nodes, reached...) {
			if p.find(search{reached[i], to, true, true}) == nil {
				continue
			}
			reached, before[to] = append(reached, to), reached[i]
			if p.leadsMore(first, to) {
				for ; to != first; to = before[to] {
					p.shift(search{before[to], to, true, true})
				}
				return true
			}
		}
	}
	return false
}

// shift has a search's nodes trade places in a partition that it finds.
func (p *plan) shift(wanted search) bool {
	s := p.find(wanted)
	if s == nil {
		return false
	}
	if !s.touched {
		s.replicas, s.touched = slices.Clone(s.replicas), true
		p.bytes += nameBytes + 2*proto.Size(s.partition)
	}
	p.loads.add(s.replicas, s.replicas[0], -1)
	for i, id := range s.replicas {
		switch id {
		case wanted.from:
			s.replicas[i] = wanted.to
		case wanted.to:
			s.replicas[i] = wanted.from
		}
	}
	p.loads.add(s.replicas, s.replicas[0], +1)
	return true
}

func (p *plan) find(wanted search) *slot {
	start := p.cursors[wanted]
	for step := range p.slots {
		at := (start + step) % len(p.slots)
		s := p.slots[at]
		if (s.replicas[0] == wanted.from) == wanted.leads && slices.Contains(s.replicas, wanted.from) &&
			slices.Contains(s.replicas, wanted.to) == wanted.shared {
			p.cursors[wanted] = at
			return s
		}
	}
	return nil
}
