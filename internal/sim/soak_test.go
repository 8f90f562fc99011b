//go:build soak

package sim_test

import "testing"

func TestSoakSeeds(t *testing.T) { runSeeds(t, 10_000) }
