package faults

import (
	"fmt"
	"testing"

	"github.com/leatstream/leat/internal/nodetest"
)

// inProcessFaults come in hands that take about as long as each other.
func inProcessFaults(c *nodetest.Cluster) [][]fault {
	return [][]fault{
		{isolate(c), stop(c)},
		{split(c), move()},
		{block(c), kill(c)},
		{powerCut(c), blackout(c), wipe(c)},
		{flip(), move()},
	}
}

func TestScheduleInOneProcess(t *testing.T) {
	t.Parallel()
	for hand := range inProcessFaults(nil) {
		t.Run(fmt.Sprint(hand), func(t *testing.T) {
			t.Parallel()
			guard, seed := nodetest.NewGuard(t, nodetest.Patience), uint64(hand)
			c := nodetest.StartCluster(guard, seed, together(4))
			r := startTrial(t, guard, c, seed, 3)
			r.endure(always, r.shuffled(inProcessFaults(c)[hand])...)
			r.finish()
		})
	}
}
