package policy

import (
	"maps"
	"slices"

	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/store"
)

type load struct{ replicas, leaders int64 }

// A tally is a load for each node. The stored loads spare placement and elections
// a pass over every partition.
type tally map[int32]load

func readLoads(r store.Reader, nodes []int32) tally {
	t := tally{}
	for _, node := range nodes {
		stored, _ := loads.Get(r, nodeName(node))
		t[node] = load{stored.GetReplicas(), stored.GetLeaders()}
	}
	return t
}

func (t tally) nodes() []int32 { return slices.Sorted(maps.Keys(t)) }

// count adds a partition to the tally, or with a sign of -1 takes it away.
func (t tally) count(p *leatv1.Partition, sign int64) { t.add(p.GetReplicas(), p.GetLeader(), sign) }

func (t tally) add(replicas []int32, leader int32, sign int64) {
	for _, node := range replicas {
		l := t[node]
		l.replicas += sign
		if node == leader {
			l.leaders += sign
		}
		t[node] = l
	}
}
