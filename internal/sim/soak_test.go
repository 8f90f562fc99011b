//go:build soak

package sim_test

import (
	"testing"

	"github.com/leatstream/leat/internal/sim"
)

func TestSoakSeeds(t *testing.T) {
	runSeeds(t, 10_000, append(sim.CommonEvents(), sim.RareEvents()...))
}
