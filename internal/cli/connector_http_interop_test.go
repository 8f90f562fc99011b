//go:build interop

package cli_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestInteropBikePointsFromItsConnectorConfig(t *testing.T) {
	t.Parallel()
	read := func(name string) string {
		text, err := os.ReadFile(filepath.Join(seeds, name))
		check(t, err)
		return string(text)
	}
	xml, want := read("bikepoints.xml"), read("bikepoints.expected.jsonl")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet || r.Header.Get("Accept") != "text/xml" || r.URL.Path != "/Occupancy/BikePoints/BikePoints_1,BikePoints_2,BikePoints_3" {
			t.Errorf("the request was %s %s, with %v", r.Method, r.URL, r.Header)
		}
		fmt.Fprint(w, xml)
	}))
	t.Cleanup(server.Close)
	before, after, found := strings.Cut(read("bikepoints.yml"), "https://api.tfl.gov.uk")
	if !found {
		t.Fatal("bikepoints.yml has another endpoint, which this test must not call")
	}

	s := newShell(t)
	s.startCluster()
	s.run("sm", "create", "smartmodule-xml", "--wasm-file", buildGoModule(s))
	s.run("connector", "create", "-c", s.file(before+server.URL+after))
	s.run("consume", "bikepoints-occupancy-xml", "-B", "--end", "0") // waits for the first poll
	wantText(t, s.run("consume", "bikepoints-occupancy-xml", "-B", "-d", "--array-map", "smartmodule-xml"), want)
}
