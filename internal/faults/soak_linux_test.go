//go:build soak

package faults

import (
	"flag"
	"fmt"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/leatstream/leat/internal/nodetest"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of each schedule")
	seeds     = flag.Uint64("seeds", 4, "how many seeds to run of each schedule")
	duration  = flag.Duration("duration", time.Minute, "how long each schedule, and the CPU load, goes on")
)

func init() { maxPause, clientsBeside, relapses = 30*time.Millisecond, 2, 0.1 }

func soakGuard(t *testing.T) nodetest.Guard { return nodetest.NewGuard(t, *duration+4*time.Minute) }

// eachSeed runs the seeds side by side.
func eachSeed(t *testing.T, test func(t *testing.T, seed uint64)) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			t.Parallel()
			test(t, seed)
		})
	}
}

// soak goes through all the faults, in a new order each time, for the duration.
func (r *trial) soak(faults ...fault) {
	r.t.Helper()
	for start := time.Now(); time.Since(start) < *duration; {
		r.endure(r.coin, r.shuffled(faults)...)
		r.group.awaitCatchUp()
	}
	r.finish()
}

// onTopOf strikes a second node once the cluster has worked around the first, and
// brings the first, which is out of date, back before it.
func onTopOf(first, second fault) fault {
	return fault{name: second.name + " on top of " + first.name, needsHealth: true, total: true, begin: func(r *trial, victim int) func() {
		endFirst := first.begin(r, victim)
		r.awaitProgress()
		endSecond := second.begin(r, r.pickNode(victim))
		return func() {
			endFirst()
			endSecond()
		}
	}}
}

func TestSoakInOneProcess(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		guard := soakGuard(t)
		c := nodetest.StartCluster(guard, seed, together(4))
		var all hand
		for _, h := range hands(c) {
			all.faults, all.failures = append(all.faults, h.faults...), append(all.failures, h.failures...)
		}
		startTrial(t, guard, c, seed, 3).beside(buffered, retained, compacted).withGroup(all.failures...).soak(append(all.faults,
			onTopOf(isolate(c), powerCut(c)), onTopOf(powerCut(c), isolate(c)), onTopOf(kill(c), powerCut(c)), onTopOf(stop(c), stop(c)))...)
	})
}

func TestSoakInNetworkNamespaces(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		inOwnNetwork(t, func() {
			guard := soakGuard(t)
			n := startNamespaces(t, guard, 3)
			startTrial(t, guard, n, seed, 3).beside(buffered, retained, compacted).withGroup(signalled(syscall.SIGKILL), signalled(syscall.SIGSTOP)).soak(
				stop(n), kill(n), killAll(n.processes), pause(n.processes), wipe(n), flip(), move(), isolate(n), split(n), block(n),
				onTopOf(pause(n.processes), kill(n)), onTopOf(kill(n), isolate(n)))
		})
	})
}

// It is many times further behind than a link may have on its way.
func TestSoakFarBehindReplicaCatchesUp(t *testing.T) { testCatchingUp(t, 64<<20) }

// The gaps depend on the machine, so they are logged and not judged.
func TestSoakGapAfterASplit(t *testing.T) {
	inOwnNetwork(t, func() {
		guard := soakGuard(t)
		n := startNamespaces(t, guard, 3)
		r := startTrial(t, guard, n, 1, 1)
		for _, victim := range []struct {
			name            string
			leads, controls bool
		}{
			{"the leader", true, false},
			{"the leader, which also led raft", true, true},
			{"a follower", false, false},
			{"a follower that led raft", false, true},
		} {
			r.awaitHealthy()
			id := r.controller()
			if !victim.controls {
				id = r.pickNode(id)
			}
			if victim.leads {
				r.giveLead(id)
			} else {
				r.giveLead(r.pickNode(id))
			}
			r.awaitProgress()
			r.traffic.progress.takeLongestGap()
			n.Isolate(id)
			r.awaitProgress()
			t.Logf("writes resumed %s after a split of %s", r.traffic.progress.takeLongestGap(), victim.name)
			n.Heal()
		}
		r.finish()
	})
}

func TestSoakFullCPULoadCausesNoFailover(t *testing.T) {
	const spinnersPerCore = 4
	guard := soakGuard(t)
	p := startProcesses(t, guard, onLoopback(t, guard, 3))
	r := startTrial(t, guard, p, 1, 3)
	before, controller := r.describe(), r.controller()

	for range spinnersPerCore * runtime.NumCPU() {
		spinner := child("sh", "-c", "while :; do :; done")
		r.Must(spinner.Start())
		t.Cleanup(func() { _, _ = spinner.Process.Kill(), spinner.Wait() })
	}
	for start := time.Now(); time.Since(start) < *duration; {
		r.awaitProgress()
		if now := r.controller(); now != controller {
			t.Fatalf("the controllers' leader went from node %d to node %d", controller, now)
		}
	}
	r.wantUnchanged(before)
	t.Logf("the longest gap between acknowledgements was %s", r.traffic.progress.takeLongestGap())
	r.finish()
}
