//go:build interop

package cli_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// wantOnEveryCommand runs a chain in sm test, on produce and on consume.
func wantOnEveryCommand(s *shell, input, chain []string, want string) {
	wantText(s.t, s.run(slices.Concat([]string{"sm", "test"}, input, chain)...), want)

	s.startCluster()
	s.run("topic", "create", "plain")
	s.run("topic", "create", "transformed")
	s.run(slices.Concat([]string{"produce", "plain"}, input)...)
	wantText(s.t, s.run(slices.Concat([]string{"consume", "plain", "-Bd"}, chain)...), want)
	s.run(slices.Concat([]string{"produce", "transformed"}, input, chain)...)
	wantText(s.t, s.run("consume", "transformed", "-Bd"), want)
}

func TestInteropCatTransformsWorkAsWritten(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	facts := s.file(`{"fact":"Cats nap.","length":9}` + "\n" + `{"fact":"Dogs dig.","length":9}` + "\n" + `{"fact":"A cat purrs.","length":12,"id":3}` + "\n")
	wantOnEveryCommand(s, []string{"-f", facts}, []string{"--transforms", filepath.Join(seeds, "cat-transforms.yml")},
		`{"animal":{"fact":"Cats nap."},"length":9}`+"\n"+`{"animal":{"fact":"A cat purrs."},"length":12}`+"\n")
}

func TestInteropBikePointsThroughTheBuiltIn(t *testing.T) {
	t.Parallel()
	want, err := os.ReadFile(filepath.Join(seeds, "bikepoints.expected.jsonl"))
	check(t, err)
	wantOnEveryCommand(newShell(t), []string{"-f", filepath.Join(seeds, "bikepoints.xml"), "--raw"},
		[]string{"--smartmodule", "xml-to-json", "-e", "split=BikePointOccupancy"}, string(want))
}
