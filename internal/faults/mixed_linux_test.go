//go:build soak

package faults

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/wire"
)

var mixedDuration = flag.Duration("mixed-duration", time.Hour, "how long the mixed soak goes on")

const (
	// steady is the node that is never restarted, since a restart would hide its leaks.
	steady = 1
	// rest is between a fault's end and the sample. It is long enough for leadership to return.
	rest = 7 * time.Second
	mib  = 1 << 20
)

func TestSoakMixedUseStaysFlat(t *testing.T) {
	inOwnNetwork(t, func() {
		// This process runs no other trial.
		maxPause, clientsBeside, mayStarve = time.Second, 1, true
		topicOptions[topic] = nil // it keeps everything, and a node keeps up to 2,048 segments open

		guard := nodetest.NewGuard(t, *mixedDuration+3*stall)
		n, sites := layOutNamespaces(t, guard, 3)
		for i := range sites {
			sites[i].flags = append(sites[i].flags, "--http", httpAddress(i+1))
		}
		n.processes = startProcesses(t, guard, sites)
		r := startTrial(t, guard, n, *firstSeed, 3).beside(retained, bufferedAndRetained, compacted).withGroup(killed())
		visitors := r.startVisitors(r.openVenue().errands()...)
		faults := []fault{
			sparing(stop(n)), sparing(kill(n)), sparing(wipe(n)),
			pause(n.processes), isolate(n), split(n), block(n), reset(n),
		}

		var taken samples
		led := 0.0
		stalled := time.AfterFunc(stall, func() { r.fail(fmt.Errorf("nothing has got anywhere for %s", stall)) })
		defer stalled.Stop()
		for start := time.Now(); time.Since(start) < *mixedDuration; {
			for _, f := range r.shuffled(faults) {
				r.endure(r.coin, f)
				r.awaitHealthy()
				wire.Pause(r.Ctx, rest)
				s, share := r.sample()
				taken, led = append(taken, s), led+share
				stalled.Reset(stall)
			}
			r.group.awaitCatchUp()
			visitors.awaitEach()
		}
		visitors.dismiss()
		t.Logf("node %d and this process:\n%s", steady, taken.table())
		if share := led / float64(len(taken)); share < 0.2 {
			t.Errorf("node %d led only %.0f%% of the partitions", steady, 100*share)
		}
		if err := taken.checkFlat(); err != nil {
			t.Error(err)
		}
		r.finish()
	})
}

func httpAddress(id int) string { return ip(id) + ":9001" }

// sparing turns a fault from the steady node to another.
func sparing(f fault) fault {
	begin := f.begin
	f.begin = func(r *trial, victim int) func() {
		if victim == steady {
			victim = r.pickNode(steady)
			r.t.Logf("node %d takes its place", victim)
		}
		return begin(r, victim)
	}
	return f
}

func reset(n *namespaces) fault {
	return fault{name: "reset connections", begin: func(_ *trial, victim int) func() {
		n.Reset(victim)
		return n.Heal
	}}
}

// sample also returns the share of the partitions that the steady node leads.
func (r *trial) sample() (s sample, led float64) {
	r.t.Helper()
	var m metrics
	r.Until("the steady node gives its metrics", func() bool {
		var err error
		m, err = scrape(r.Ctx, steady)
		return err == nil
	})
	sum := func(prefix string) float64 {
		total, found := m.sum(prefix)
		if !found {
			r.t.Fatalf("there is no metric %s", prefix)
		}
		return total
	}
	own, err := os.ReadDir("/proc/self/fd")
	r.Must(err)
	tasks, _ := m.sum("leat_task_state{")
	s = sample{duties: fmt.Sprintf("controller %g, tasks %g", sum("leat_raft_leader "), tasks), values: map[gauge]float64{
		residentMiB:    sum("process_resident_memory_bytes ") / mib,
		heapMiB:        sum("go_memstats_next_gc_bytes ") / 2 / mib, // which is twice what was live
		storedMiB:      (sum("leat_stored_bytes{") - sum(`leat_stored_bytes{topic="`+topic+`"}`)) / mib,
		openFiles:      sum("process_open_fds "),
		goroutines:     sum("go_goroutines "),
		testFiles:      float64(len(own)),
		testGoroutines: float64(runtime.NumGoroutine()),
	}}
	line := "sample: " + s.duties
	for _, g := range gauges {
		line += fmt.Sprintf(", %s %.4g", g.name, s.values[g])
	}
	r.t.Log(line)
	return s, sum("leat_replicas_leading{") / sum("leat_replicas{")
}

// metrics are in Prometheus's text format.
type metrics string

// scrape has a node collect its garbage, twice so that pools empty too, and returns its metrics.
func scrape(ctx context.Context, id int) (m metrics, err error) {
	ctx, cancel := context.WithTimeout(ctx, visitPatience)
	defer cancel()
	for _, path := range []string{"/debug/pprof/heap?gc=1", "/debug/pprof/heap?gc=1", "/metrics"} {
		err := callHTTP(ctx, http.MethodGet, id, path, nil, func(body io.Reader) error {
			text, err := io.ReadAll(body)
			m = metrics(text)
			return err
		})
		if err != nil {
			return "", err
		}
	}
	return m, nil
}

// sum adds up the series whose lines have a prefix.
func (m metrics) sum(prefix string) (total float64, found bool) {
	for line := range strings.Lines(string(m)) {
		if fields := strings.Fields(line); strings.HasPrefix(line, prefix) {
			value, err := strconv.ParseFloat(fields[len(fields)-1], 64)
			total, found = total+value, found || err == nil
		}
	}
	return total, found
}
