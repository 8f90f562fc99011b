//go:build interop

package builtin_test

import (
	"os"
	"strings"
	"testing"
)

func TestInteropBikePoints(t *testing.T) {
	read := func(name string) string {
		text, err := os.ReadFile("../../../../shared/data/seeds/" + name)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	lines := run(t, "xml-to-json", params{"split": "BikePointOccupancy"}, read("bikepoints.xml"))
	if got, want := strings.Join(lines, "\n")+"\n", read("bikepoints.expected.jsonl"); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
