//go:build soak

package builtin_test

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestSoakTheLargestRecords(t *testing.T) {
	const size = 32 << 20
	fill := func(unit string) string { return strings.Repeat(unit, size/len(unit)) }
	random, coins := rand.New(rand.NewPCG(1, 1)), make([]byte, size)
	for i := range coins {
		coins[i] = "ab"[random.IntN(2)]
	}
	for _, c := range []struct {
		name, module string
		params       params
		value, want  string
	}{
		{"small states", "regex-filter", params{"regex": "a[ab]{30}[^ab]"}, string(coins), "too long"},
		{"large states", "regex-filter", params{"regex": "a" + strings.Repeat("[ab]{1000}", 90) + "[^ab]"}, string(coins), "too long"},
		{"elements", "array-map-json", nil, "[" + fill("0,") + "0]", "MiB"},
		{"siblings", "xml-to-json", nil, "<r>" + fill("<a/>") + "</r>", "MiB"},
		{"split siblings", "xml-to-json", params{"split": "a"}, "<r>" + fill("<a/>") + "</r>", "1000000 records"},
		{"attributes", "xml-to-json", nil, "<r" + fill(` a=""`) + "/>", "attributes"},
		{"doctype", "xml-to-json", nil, "<!DOCTYPE r [" + fill("<!ATTLIST r>") + "]>", "no element"},
	} {
		t.Run(c.name, func(t *testing.T) { expect(t, run(t, c.module, c.params, c.value), "! "+c.want) })
	}
}
