package main

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func someResults() []result {
	return []result{
		newResult(row{name: "rate", unit: recordsPerSecond},
			samples{"leat": {9e6, 1, 1234567}, "nats": {100e3}, "redis": {300e3, 500e3}, "limit": {2469134}}),
		newResult(row{name: "wait", unit: microseconds}, samples{"leat": {50}, "nats": {100}, "redis": {400}, "limit": {40}}),
		newResult(row{name: "size", unit: megabytes, baseline: "empty"}, samples{"leat": {25.5}, "baseline": {12.75}}),
	}
}

func TestJSONHasMediansAndRatiosWhereMoreIsBetter(t *testing.T) {
	var got strings.Builder
	for _, r := range someResults() {
		if err := writeJSON(&got, r); err != nil {
			t.Fatal(err)
		}
	}
	const want = `{"row":"rate","unit":"rec/s","leat":1234567,"peers":{"nats":100000,"redis":400000},"limit":2469134,"ratio":3.0864175}
{"row":"wait","unit":"µs","leat":50,"peers":{"nats":100,"redis":400},"limit":40,"ratio":2}
{"row":"size","unit":"MB","leat":25.5,"peers":{},"limit":null,"ratio":0.5,"baseline":{"name":"empty","value":12.75,"ratio":0.5}}
`
	if got.String() != want {
		t.Errorf("got:\n%s\nwant:\n%s", &got, want)
	}

	saved := filepath.Join(t.TempDir(), "rows.jsonl")
	if err := os.WriteFile(saved, []byte(want), 0o600); err != nil {
		t.Fatal(err)
	}
	var read output
	if err := readJSON(saved, regexp.MustCompile("wait|size"), read.add); err != nil || !reflect.DeepEqual(read.results, someResults()[1:]) {
		t.Errorf("read back %+v, %v", read.results, err)
	}
}

func TestChartHasALineForEachShapeWithAPeer(t *testing.T) {
	var svg strings.Builder
	err := writeChart(&svg, []result{
		newResult(row{name: "produce/a<b", unit: recordsPerSecond}, samples{"leat": {300}, "kafka": {100}}),
		newResult(row{name: "cpu/a<b/produce", unit: cpuPerGigabyte}, samples{"leat": {200}, "kafka": {100}}),
		newResult(row{name: "produce/alone", unit: recordsPerSecond}, samples{"leat": {1}, "baseline": {1}}),
	})
	if err != nil {
		t.Fatal(err)
	}
	var drawn struct {
		Texts []string `xml:"text"`
	}
	if err := xml.Unmarshal([]byte(svg.String()), &drawn); err != nil {
		t.Fatal(err)
	}
	if got := drawn.Texts[1 : len(drawn.Texts)-len(panels)]; !slices.Equal(got, []string{"3.00x", "0.50x", "a<b"}) {
		t.Errorf("the chart says %q", got)
	}
}

func TestTable(t *testing.T) {
	var got strings.Builder
	if err := writeTable(&got, someResults()); err != nil {
		t.Fatal(err)
	}
	const want = `| row  | unit  |      leat |    nats |   redis | ratio |     limit | of limit | baseline            |
| ---- | ----- | --------: | ------: | ------: | ----: | --------: | -------: | ------------------- |
| rate | rec/s | 1,230,000 | 100,000 | 400,000 | 3.09x | 2,470,000 |      50% |                     |
| wait | µs    |        50 |     100 |     400 | 2.00x |        40 |      80% |                     |
| size | MB    |      25.5 |         |         | 0.50x |           |          | empty: 12.8 (0.50x) |
`
	if got.String() != want {
		t.Errorf("got:\n%s\nwant:\n%s", &got, want)
	}
}

func TestTableLeavesOutWhatNoRowHas(t *testing.T) {
	var got strings.Builder
	if err := writeTable(&got, []result{newResult(row{name: "gap", unit: milliseconds}, samples{"leat": {7}})}); err != nil {
		t.Fatal(err)
	}
	const want = `| row | unit | leat |
| --- | ---- | ---: |
| gap | ms   |    7 |
`
	if got.String() != want {
		t.Errorf("got:\n%s\nwant:\n%s", &got, want)
	}
}
