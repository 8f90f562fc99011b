//go:build cgo && interop

package wasm_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/leatstream/leat/internal/transform/wasmtest"
)

const (
	repoRoot     = "../../.."
	rustExamples = repoRoot + "/examples/smartmodules/rust"
	rustTarget   = rustExamples + "/target"
	seeds        = repoRoot + "/../shared/data/seeds"
)

// cargoBuild runs in dir, and builds into the one target folder that all Rust guests share.
func cargoBuild(dir string, args ...string) error {
	target, err := filepath.Abs(rustTarget)
	if err != nil {
		return err
	}
	cmd := exec.Command("cargo", append([]string{"build", "--release", "--target-dir", target}, args...)...)
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%v: %w (.ci/install-rust installs a toolchain)\n%s", cmd, err, output)
	}
	return nil
}

func rustExample(t *testing.T, name string) []byte {
	t.Helper()
	if err := cargoBuild(rustExamples, "--target", bare); err != nil {
		t.Fatal(err)
	}
	return readFile(t, filepath.Join(rustTarget, bare, "release", name+".wasm"))
}

func readFile(t testing.TB, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func TestInteropXMLExamplesTurnBikePointsIntoTheExpectedLines(t *testing.T) {
	modules := map[string][]byte{
		"Go":   wasmtest.BuildGo(t, "github.com/leatstream/leat/examples/smartmodules/xml"),
		"Rust": rustExample(t, "smartmodule_xml"),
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
