//go:build cgo && interop

package wasm_test

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/transform"
	"github.com/leatstream/leat/internal/transform/wasm"
	"github.com/leatstream/leat/internal/transform/wasmtest"
)

// Rust's targets.
const (
	bare = "wasm32-unknown-unknown"
	wasi = "wasm32-wasip1"
)

// A generation is a member of the workspace in testdata/rust, built for one target.
type generation struct {
	member, target string
	has            ability
}

// Each ability came after those before it.
type ability int

const (
	hasParams ability = iota
	hasInit
	hasLookBack
	hasPositions // a record tells its offset and timestamp
)

var (
	newest      = generation{"v0_50", bare, hasPositions}
	generations = []generation{
		{"v0_2", bare, hasParams},
		{"v0_3", bare, hasInit},
		{"v0_7", bare, hasLookBack},
		{"v0_8", bare, hasPositions},
		newest,
		{"v0_50", wasi, hasPositions},
	}
)

// Naming the whole workspace both times gives macros the same features, so they compile once.
var buildGenerations = sync.OnceValue(func() error {
	return errors.Join(
		cargoBuild("testdata/rust", "--workspace", "--target", bare, "--examples"),
		cargoBuild("testdata/rust", "--workspace", "--target", wasi, "--example", newest.member+"_*"))
})

func (g generation) guest(name string) func(testing.TB) []byte {
	return func(t testing.TB) []byte {
		t.Helper()
		if err := buildGenerations(); err != nil {
			t.Fatal(err)
		}
		return readFile(t, filepath.Join(rustTarget, g.target, "release/examples", g.member+"_"+name+".wasm"))
	}
}

func (g generation) guests() guests {
	return guests{
		substring: g.guest("substring"), upper: g.guest("upper"), halve: g.guest("halve"),
		repeat: g.guest("repeat"), sum: g.guest("sum"), predatesInit: g.has < hasInit,
	}
}

func BenchmarkRust(b *testing.B) { benchmarkGuests(b, newest.guests()) }

func TestInteropRustGenerations(t *testing.T) {
	for _, g := range generations {
		t.Run(g.member+"/"+g.target, func(t *testing.T) {
			testGuests(t, g.guests())
			t.Run("memory stays flat", func(t *testing.T) { testFlatMemory(t, g.guests()) })
			if g.has >= hasLookBack {
				t.Run("look-back", func(t *testing.T) { testLookBack(t, g.guest("dedup")(t)) })
			}
			if g.has >= hasPositions {
				t.Run("faults", func(t *testing.T) { testRustFaults(t, g) })
			}
		})
	}
}

func TestInteropGoMemoryStaysFlat(t *testing.T) { testFlatMemory(t, goGuests) }

var cramped = wasm.New(wasm.Limits{CallTime: time.Minute, MemoryBytes: 16 << 20})

// Twice what the guest's memory could hold comes out as results, and again in errors.
func testFlatMemory(t *testing.T, g guests) {
	values := make([]string, 3200)
	for i := range values {
		values[i] = strings.Repeat("X", i*7919%20_000)
	}
	in := records(values...)
	run(t, open(t, stage(t, cramped, g.upper(t))), in).wantRecords(t, in)
	if got := run(t, open(t, stage(t, cramped, g.halve(t))), in); got.err != nil || len(got.failures) != len(in) {
		t.Errorf("got %d rejections and error %v", len(got.failures), got.err)
	}
}

func testRustFaults(t *testing.T, g generation) {
	unruly := stage(t, strict, g.guest("unruly")(t))
	crash := map[string]string{
		bare: "it panicked, and cannot print why; build it for wasm32-wasip1",
		wasi: "as asked, after 300001 records",
	}
	for command, reason := range map[string]string{
		"hoard": "it reached the memory limit of 48 MiB", // T2
		"crash": crash[g.target],                         // T3
	} {
		const position = 300_000 // several snapshots in
		got := run(t, open(t, unruly), numbersWith(position, command))
		got.wantEnd(t, position, reason)
		wantCounts(t, got)
	}

	rambled := run(t, open(t, unruly), records("ramble", "next"))
	rambled.wantSummary(t, "1:2 1001 1700000000001 0!")
	for _, failure := range rambled.failures {
		wantError(t, failure, "offset 1000: and so on and so on")
	}

	past := []batch.Record{{Offset: 1 << 40, Timestamp: firstTimestamp, Value: []byte{}}}
	_, err := transform.Open(t.Context(), []transform.Stage{withPast(unruly, past)})
	wantError(t, err, "its look_back failed: saw 1099511627776 1700000000000")

	if g.target == wasi {
		wantLines(t, printed(t, unruly, records("print")), "to standard output", "to standard error, unfinished")
	}
}

func TestInteropGoGuestPrintsItsCrashOnce(t *testing.T) {
	lines := printed(t, stage(t, engine, wasmtest.Unruly(t)), numbersWith(700, "crash"))
	if len(lines) == 0 || lines[0] != "panic: as asked" || slices.Contains(lines[1:], lines[0]) {
		t.Errorf("got the lines %q", lines)
	}
}
