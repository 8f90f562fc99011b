//go:build soak

package policy_test

import (
	"testing"

	"github.com/leatstream/leat/sc/policy"
)

func TestSoakRebalanceOfTheLargestTopic(t *testing.T) {
	w := newWorld(t, 3)
	w.createTopic("t", policy.MaxPartitions, 3)
	must(t, w.register(spu(4, 1)))
	equal(t, w.rebalance(), 7500)
	w.catchUp()
	w.balance()
	w.wantLoads([]int64{7500, 7500, 7500, 7500}, []int64{2500, 2500, 2500, 2500})
}

func TestSoakTendClearsWhatARemovalHadNoRoomFor(t *testing.T) {
	w := newWorld(t, 1)
	w.createTopic("t", policy.MaxPartitions, 1)
	must(t, w.register(spu(2, 1)))
	must(t, w.drain(1, false))
	w.catchUp()
	evictions := func() (count int) {
		for _, p := range w.all() {
			count += len(p.GetEvicted())
		}
		return count
	}
	must(t, w.remove(1))
	equal(t, evictions() > 0, true)
	w.tend()
	equal(t, evictions(), 0)
}
