//go:build soak

package sim_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/leatstream/leat/internal/history"
	"github.com/leatstream/leat/internal/sim"
)

var mutant = flag.Bool("mutant", false, "this build has a bug planted in it")

// Each mutation is built through an overlay, which leaves the source as it is.
func TestSoakMutationsAreCaught(t *testing.T) {
	if *mutant {
		findUnsafeSeed(t)
		return
	}
	self := t.Name()
	for _, m := range mutations {
		t.Run(m.name, func(t *testing.T) {
			output, err := exec.CommandContext(t.Context(), "go", "test", "-tags=soak", "-vet=off", "-count=1", "-v", "-overlay", writeOverlay(t, m),
				"-run", self, ".", "-mutant", fmt.Sprint("-first=", *firstSeed), fmt.Sprint("-seeds=", m.seeds)).CombinedOutput()
			t.Logf("%s", output)
			if err != nil {
				t.Fatal(err)
			}
		})
	}
}

func findUnsafeSeed(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
		if violations, _ := errors.AsType[history.Violations](sim.Run(seed, nil).Err); violations.Unsafe() {
			t.Logf("caught by seed %d: %v", seed, violations[0])
			return
		}
	}
	t.Fatalf("%d seeds have not caught the bug", *seedCount)
}

func writeOverlay(t *testing.T, m mutation) string {
	original, source := m.apply(t)
	dir := t.TempDir()
	mutated, overlay := filepath.Join(dir, "mutated.go"), filepath.Join(dir, "overlay.json")
	mapping, err := json.Marshal(map[string]map[string]string{"Replace": {original: mutated}})
	if err := errors.Join(err, os.WriteFile(mutated, []byte(source), 0o600), os.WriteFile(overlay, mapping, 0o600)); err != nil {
		t.Fatal(err)
	}
	return overlay
}
