//go:build cgo && linux

package wasm_test

import (
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/transform"
	"github.com/leatstream/leat/internal/transform/wasmtest"
)

func residentBytes(t *testing.T) int {
	t.Helper()
	debug.FreeOSMemory()
	statm, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		t.Fatal(err)
	}
	var size, resident int
	if _, err := fmt.Sscan(string(statm), &size, &resident); err != nil {
		t.Fatal(err)
	}
	return resident * os.Getpagesize()
}

func TestT2TenThousandStreamsLeaveNothingBehind(t *testing.T) {
	stages, in := []transform.Stage{stage(t, engine, wasmtest.KeepAll())}, records(strings.Repeat("x", 8<<10))
	before := residentBytes(t)
	for range 10_000 {
		chain, err := transform.Open(t.Context(), stages)
		if err != nil {
			t.Fatal(err)
		}
		run(t, chain, in).wantRecords(t, in)
		chain.Close()
	}
	// Instances that lingered would hold 300 MiB.
	if grown := residentBytes(t) - before; grown > 100<<20 {
		t.Errorf("resident memory grew by %d MiB", grown>>20)
	}
}
