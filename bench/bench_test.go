//go:build interop

package main

import (
	"regexp"
	"slices"
	"testing"
	"time"
)

// TestInteropEveryRow runs a tiny version of the table against the real peers.
func TestInteropEveryRow(t *testing.T) {
	s := settings{
		// One size is enough, and each peer tries all its setups at every size.
		rows:        regexp.MustCompile(`^[a-z-]+/128B|^leattest|^memory|^restart|^seek`),
		columns:     regexp.MustCompile(""),
		repetitions: 1,
		duration:    60 * time.Millisecond,
		runBytes:    1 << 20,
		storedBytes: 2e6,
		dataRoot:    defaultDataRoot,
	}
	var results []result
	if err := measure(t.Context(), s, t.Output(), func(r result) error {
		results = append(results, r)
		return nil
	}); err != nil {
		t.Fatal(err)
	}

	for _, r := range results {
		if r.Leat == nil || *r.Leat <= 0 {
			t.Errorf("%s has no figure for leat", r.Row)
		}
	}
	for _, name := range []string{"produce/128B/r1/sync", "consume/128B/r1/buffered", "latency/128B/r1/sync"} {
		i := slices.IndexFunc(results, func(r result) bool { return r.Row == name })
		if i < 0 {
			t.Fatalf("there is no row %s", name)
		}
		if r := results[i]; r.Peers["nats"] <= 0 || r.Peers["redis"] <= 0 || r.Limit == nil || *r.Limit <= 0 {
			t.Errorf("%s lacks a peer or its limit: %+v", name, r)
		}
	}
}
