package spec_test

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/agent/spec"
)

func TestSetsThatDoNotFitAreRefused(t *testing.T) {
	existing := must(spec.Parse([]byte(sample)))
	lanes := func(text string) string { return "{name: a, node: /a/:x, lanes: {" + text + "}}" }
	chain := []byte("v0: {type: value}")
	for i := range spec.MaxDepth + 1 {
		chain = fmt.Appendf(chain, ", v%d: {type: value, from: {lane: v%d}}", i+1, i)
	}
	for file, want := range map[string]string{
		"{name: city, node: /town, lanes: {v: {type: map}}}": `"city" already exists`,
		"{name: a, node: /:kind/0, lanes: {v: {type: map}}}": `both its /:kind/0 and the /unit/:id of "unit"`,
		"{name: a, node: /%63ity, lanes: {v: {type: map}}}":  "a URI could fit both",

		lanes("v: {type: map, from: {node: /units/0, lane: m}}"):                  `agent type "a", lane "v": no agent type has the nodes /units/0`,
		lanes("v: {type: join, from: {node: /:any/0, lane: latest}}"):             "no agent type has the nodes",
		lanes("v: {type: map, from: {node: /unit/0, lane: shoppingcart}}"):        `did you mean "shoppingCart"?`,
		lanes("v: {type: map, from: {node: /unit/0, lane: m}}"):                   "its lanes are publish, shoppingCart, latest",
		lanes("v: {type: value, from: {node: /unit/0, lane: publish}}"):           "feed: {topic: unit-events}",
		lanes("v: {type: map, from: {node: /unit/0, lane: latest}}"):              "follow it with a lane of type value",
		lanes("v: {type: value, from: {node: /city, lane: units}}"):               "follow it with a lane of type map",
		lanes("v: {type: value, from: {node: /city, lane: total}, reduce: sum}"):  "reduce a map",
		lanes("v: {type: map, from: {lane: v}}"):                                  "a cycle, a.v → a.v",
		lanes("v: {type: map, from: {lane: w}}, w: {type: map, from: {lane: v}}"): "a cycle, a.v → a.w → a.v",
		lanes(string(chain)): "a.v17 is more than 16 steps",

		lanes("v: {type: value, from: {node: /city, lane: total}}, w: {type: join, from: {node: /a/:y, lane: v}}"): "a join would have no end",
		lanes("v: {type: map}, w: {type: map, from: {node: /b, lane: v}}") +
			"\n---\n{name: b, node: /b, lanes: {v: {type: map}, w: {type: map, from: {node: /a/0, lane: v}}}}": "a cycle, a → b → a",
	} {
		expectError(t, spec.Check(slices.Concat(existing, must(spec.Parse([]byte(file))))), want)
	}
}

func TestATypeMayComeBeforeThoseItFollows(t *testing.T) {
	types := must(spec.Parse([]byte(sample)))
	backwards := []spec.Type{types[1], types[0]}
	expect(t, spec.Check(backwards), nil)
	expect(t, spec.Follows(types, types[1]), []string{"unit"})
}

func TestURIsHaveOneSpelling(t *testing.T) {
	unit := must(spec.Parse([]byte(sample)))[0]
	for uri, want := range map[string]string{
		"/unit/0": "/unit/0", "unit/0": "/unit/0", "/%75nit/%41": "/unit/A", "/unit/a%2fb": "/unit/a%2Fb", "/unit/Z%C3%BCrich": "/unit/Zürich",
		"/unit/a b?#": "/unit/a%20b%3F%23", "/unit/5%": "/unit/5%25", "/unit/\xff\n": "/unit/%FF%0A",
		"": "", "/unit": "", "/unit/": "", "/unit/0/": "", "//unit/0": "", "/Unit/0": "", "/unit/" + strings.Repeat(" ", 400): "",
	} {
		if got, ok := unit.Match(uri); ok != (want != "") || ok && got != want {
			t.Errorf("Match(%q) = %q, %v; want %q", uri, got, ok, want)
		}
	}
	_, err := unit.Node.Fill("")
	expectError(t, err, "no value for the :id")
	_, err = unit.Node.Fill(strings.Repeat("/", 400))
	expectError(t, err, "1024 at most")
}

func FuzzAnyIDHasItsOwnURI(f *testing.F) {
	for _, id := range []string{"0", "a/b", "%41", "\xff\ufffd", "Zürich 1", "%c3\xbc"} {
		f.Add(id)
	}
	pattern := must(spec.ParsePattern("/unit/:id"))
	f.Fuzz(func(t *testing.T, id string) {
		expect(t, spec.Canonical(spec.Canonical(id)), spec.Canonical(id))
		if node, err := pattern.Fill(id); err == nil {
			expect(t, pattern.Matches(node), true)
			expect(t, spec.Canonical("/unit/"+url.PathEscape(id)), node)
			expect(t, must(url.PathUnescape(node)), "/unit/"+id)
		}
	})
}
