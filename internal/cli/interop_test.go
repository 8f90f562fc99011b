//go:build interop

package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/leatstream/leat/internal/transform/wasmtest"
)

const seeds = "../../../shared/data/seeds"

func TestInteropBikePointsThroughTheXMLModule(t *testing.T) {
	t.Parallel()
	want, err := os.ReadFile(filepath.Join(seeds, "bikepoints.expected.jsonl"))
	check(t, err)
	for language, build := range map[string]func(*shell) string{"go": buildGoModule, "rust": buildRustModule} {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			s := newShell(t)
			module := build(s)

			s.startCluster()
			s.run("topic", "create", "bikes")
			s.run("produce", "bikes", "-f", filepath.Join(seeds, "bikepoints.xml"), "--raw")
			s.run("sm", "create", "smartmodule-xml", "--wasm-file", module)
			wantText(t, s.run("consume", "bikes", "-B", "-d", "--array-map", "smartmodule-xml"), string(want))
		})
	}
}

func buildGoModule(s *shell) string {
	return s.file(string(wasmtest.BuildGo(s.t, "github.com/leatstream/leat/examples/smartmodules/xml")))
}

func buildRustModule(s *shell) string {
	cargo := exec.CommandContext(s.t.Context(), "cargo", "build", "--release", "--package", "smartmodule-xml", "--target-dir", "target")
	cargo.Dir = "../../examples/smartmodules/rust"
	if output, err := cargo.CombinedOutput(); err != nil {
		s.t.Fatalf("cargo build: %v; .ci/install-rust prints a folder to put on PATH\n%s", err, output)
	}
	return filepath.Join(cargo.Dir, "target/wasm32-unknown-unknown/release/smartmodule_xml.wasm")
}
