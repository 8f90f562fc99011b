package main

import (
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
