//go:build soak

package web_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/transform/wasmtest"
)

func TestATotalSurvivesEveryResumption(t *testing.T) {
	s := start(t, patient, client.Partitions(2))
	s.Must(s.client.Admin().CreateModule(s.Ctx, "sum", wasmtest.Sum(t)))
	s.post(records, strings.Repeat("[1,1]\n", 40), asLines).want(200)
	chain := url.Values{"transform": {`{"uses":"array-map-json"}`, `{"uses":"sum"}`}}
	totals := map[int]int{}
	for _, item := range readInPieces([]*caller{s.caller}, chain.Encode(), 1) {
		if totals[item.Partition]++; item.Value != fmt.Sprint(totals[item.Partition]) {
			t.Fatalf("got %+v, want %d", item, totals[item.Partition])
		}
	}
	if totals[0] != 40 || totals[1] != 40 {
		t.Errorf("the totals are %v", totals)
	}
	s.get(records + "?smartmodule=sum&aggregate-initial=5&on-error=skip").wantValues()
}

func TestAPositionThatIsTooLargeIsRefusedAtOnce(t *testing.T) {
	s := start(t, patient, client.Partitions(7000))
	s.get(records, asEvents).want(413, "fewer partitions")
}
