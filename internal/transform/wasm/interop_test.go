//go:build cgo && interop

package wasm_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/leatstream/leat/internal/transform/wasmtest"
)

const (
	repoRoot     = "../../.."
	rustExamples = repoRoot + "/examples/smartmodules/rust"
	seeds        = repoRoot + "/../shared/data/seeds"
)

// buildRust builds the examples and the guests in testdata. Both run in the examples'
// folder, for its cargo configuration and its compiled dependencies.
var buildRust = sync.OnceValue(func() error {
	manifest, err := filepath.Abs("testdata/rust/Cargo.toml")
	if err != nil {
		return err
	}
	for _, args := range [][]string{nil, {"--examples", "--manifest-path", manifest}} {
		cmd := exec.Command("cargo", append([]string{"build", "--release", "--target-dir", "target"}, args...)...)
		cmd.Dir = rustExamples
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%v: %w (.ci/install-rust installs a toolchain)\n%s", cmd, err, output)
		}
	}
	return nil
})

func rust(name string) func(testing.TB) []byte {
	return func(t testing.TB) []byte {
		t.Helper()
		if err := buildRust(); err != nil {
			t.Fatal(err)
		}
		return readFile(t, rustExamples+"/target/wasm32-unknown-unknown/release/"+name+".wasm")
	}
}

func readFile(t testing.TB, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

var rustGuests = guests{
	substring: rust("substring_filter"),
	upper:     rust("examples/upper"),
	halve:     rust("examples/halve"),
	repeat:    rust("examples/repeat"),
	sum:       rust("examples/sum"),
}

func TestInteropRustGuests(t *testing.T) { testGuests(t, rustGuests) }

func BenchmarkRust(b *testing.B) { benchmarkGuests(b, rustGuests) }

func TestInteropRustGuestFaults(t *testing.T) {
	unruly := stage(t, strict, rust("examples/unruly")(t))
	for command, reason := range map[string]string{
		"hoard": "it reached the memory limit of 48 MiB", // T2
		"crash": "it panicked",                           // T3
	} {
		const position = 300_000 // several snapshots in
		got := run(t, open(t, unruly), numbersWith(position, command))
		got.wantEnd(t, position, reason)
		wantCounts(t, got)
	}
}

// These are built on the crate of 2022, which has no init, and which forgets the
// accumulator when an input's first record fails.
func TestInteropLegacyRustGuests(t *testing.T) {
	substring := stage(t, engine, rust("examples/legacy_substring")(t), "text", "at")
	run(t, open(t, substring), records("cat", "dog", "bat")).wantSummary(t, "0:cat 2:bat")

	sum := rust("examples/legacy_sum")
	run(t, open(t, stage(t, engine, sum(t))), records("1", "x", "2")).wantSummary(t, "0:1 2:3 1!")
	testAggregateResumes(t, guests{sum: sum})
}

func TestInteropXMLExamplesTurnBikePointsIntoTheExpectedLines(t *testing.T) {
	modules := map[string][]byte{
		"Go":   wasmtest.BuildGo(t, "github.com/leatstream/leat/examples/smartmodules/xml"),
		"Rust": rust("smartmodule_xml")(t),
	}
	lines := func(language, file string) []byte {
		got := run(t, open(t, stage(t, engine, modules[language])), records(string(readFile(t, file))))
		if got.err != nil || got.failures != nil {
			t.Fatalf("%s: %s", language, got.summary())
		}
		var text []byte
		for _, r := range got.records {
			text = append(append(text, r.Value...), '\n')
		}
		return text
	}
	for language := range modules {
		if got, want := lines(language, seeds+"/bikepoints.xml"), readFile(t, seeds+"/bikepoints.expected.jsonl"); !bytes.Equal(got, want) {
			t.Errorf("%s: got\n%swant\n%s", language, got, want)
		}
	}
	const sample = repoRoot + "/examples/smartmodules/xml/stations.xml"
	if fromGo, fromRust := lines("Go", sample), lines("Rust", sample); !bytes.Equal(fromGo, fromRust) {
		t.Errorf("Go gives\n%sand Rust gives\n%s", fromGo, fromRust)
	}
}
