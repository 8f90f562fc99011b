package sim_test

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/leatstream/leat/internal/sim"
)

var (
	oneSeed   = flag.Uint64("seed", 0, "run only this seed, and print its trace")
	firstSeed = flag.Uint64("first", 1, "the first seed to run")
	seedCount = flag.Uint64("seeds", 0, "how many seeds to run, in place of the default")
)

const maxFailures = 10

// Together the seeds go through R1 to R8, R10, R11, P1, P2 and P4.
func TestSeeds(t *testing.T) {
	if *oneSeed != 0 {
		if err := sim.Run(*oneSeed, os.Stdout).Err; err != nil {
			t.Fatal(err)
		}
		return
	}
	runSeeds(t, 40, sim.CommonEvents())
}

// runSeeds goes on for up to three times as long if a wanted event has yet to occur.
func runSeeds(t *testing.T, count uint64, wanted []sim.Event) {
	if *seedCount != 0 {
		count = *seedCount
	}
	counts := map[sim.Event]int{}
	missing := func(event sim.Event) bool { return counts[event] == 0 }
	var acknowledged, failures int
	var ran uint64
	for ; ran < count || ran < 3*count && slices.ContainsFunc(wanted, missing); ran++ {
		seed := *firstSeed + ran
		result := sim.Run(seed, nil)
		if result.Err != nil {
			t.Errorf("-seed %d: %v", seed, result.Err)
			if failures++; failures == maxFailures {
				t.FailNow()
			}
		}
		acknowledged += result.Totals.Acknowledged
		for event, n := range result.Counts {
			counts[event] += n
		}
	}
	t.Logf("%d seeds, %d records acknowledged", ran, acknowledged)
	for _, event := range wanted {
		t.Logf("%9d %s", counts[event], event)
		if missing(event) {
			t.Errorf("no seed came across %q", event)
		}
	}
}

func TestASeedReplaysExactly(t *testing.T) {
	digest := func(seed uint64) (string, sim.Result) {
		hash := sha256.New()
		result := sim.Run(seed, hash)
		return fmt.Sprintf("%x", hash.Sum(nil)), result
	}
	seen := map[string]bool{}
	for seed := *firstSeed; seed < *firstSeed+max(*seedCount, 2); seed++ {
		first, traced := digest(seed)
		if second, _ := digest(seed); second != first {
			t.Errorf("seed %d left two different traces", seed)
		}
		if silent := sim.Run(seed, nil); fmt.Sprint(silent) != fmt.Sprint(traced) {
			t.Errorf("seed %d went otherwise without a trace:\n%v\n%v", seed, silent, traced)
		}
		if seen[first] {
			t.Errorf("seed %d left the trace of another", seed)
		}
		seen[first] = true
	}
}
