package policy_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/leatstream/leat/sc/policy"
)

// Nine replicas with the longest IDs make a page of partitions too large for one entry.
func TestLargeChangesFitInTheirEntries(t *testing.T) {
	w := newWorld(t, 0)
	id := func(i int32) int32 { return math.MaxInt32 - i*7919 }
	for i := range int32(9) {
		must(t, w.register(spu(id(i), 1)))
	}
	w.createTopic("t", policy.MaxPartitions, 9)
	must(t, w.register(spu(id(9), 1)))
	w.setOnline(id(0), false)
	must(t, w.replace("", id(0)))
	must(t, w.drain(id(0), false))
	w.tend()
	equal(t, policy.Health(w.View(), everyTopic).GetMoving(), policy.MaxPartitions)
}

func TestFailoverOfManyTopicsFitsInItsEntries(t *testing.T) {
	w := newWorld(t, 3)
	noise, name := rand.NewChaCha8([32]byte{}), make([]byte, policy.MaxNameLength/2)
	for range 2000 {
		_, _ = noise.Read(name)
		w.createTopic(fmt.Sprintf("%x", name), 1, 3)
	}
	w.fail(1)
	w.wantLoads([]int64{2000, 2000, 2000}, []int64{0, 1000, 1000})
}
