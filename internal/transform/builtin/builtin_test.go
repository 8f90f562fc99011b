package builtin_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/leatstream/leat/internal/avro/schemas"
	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/transform"
	"github.com/leatstream/leat/internal/transform/builtin"
)

type params = map[string]string

func open(t testing.TB, name string, p params) (*transform.Chain, error) {
	t.Helper()
	b, ok := builtin.Find(name)
	if !ok {
		t.Fatalf("there is no %s", name)
	}
	stage := transform.Stage{Name: name, Module: b.Module, Params: p}
	if b.Bind != nil {
		var err error
		if stage.Bound, err = b.Bind(t.Context(), p, schemas.Registries{}); err != nil {
			return nil, err
		}
	}
	chain, err := transform.Open(t.Context(), []transform.Stage{stage})
	if err == nil {
		t.Cleanup(chain.Close)
	}
	return chain, err
}

// run returns a line for each result of values, and "! REASON" for each rejection.
func run(t testing.TB, name string, p params, values ...string) (lines []string) {
	t.Helper()
	chain, err := open(t, name, p)
	if err != nil {
		t.Error(err)
		return nil
	}
	var in []batch.Record
	for i, value := range values {
		in = append(in, batch.Record{Offset: int64(i), Value: []byte(value)})
	}
	for len(in) > 0 {
		result, err := chain.Apply(t.Context(), in)
		if err != nil {
			t.Error(err)
			return nil
		}
		for _, r := range result.Records {
			lines = append(lines, string(r.Value))
		}
		if result.Failure != nil {
			lines = append(lines, "! "+result.Failure.Reason)
		}
		in = in[result.Consumed:]
	}
	return lines
}

// expect takes "! WORDS" for a rejection that has those words.
func expect(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(got, want string) bool {
		words, rejected := strings.CutPrefix(want, "! ")
		return got == want || rejected && strings.HasPrefix(got, "! ") && strings.Contains(got, words)
	}) {
		t.Errorf("\ngot  %#.300q\nwant %#.300q", got[:min(len(got), 20)], want)
	}
}

func expectRefusal(t *testing.T, name string, p params, words string) {
	t.Helper()
	if _, err := open(t, name, p); err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("%s with %.200q: %v, want %q", name, p, err, words)
	}
}

func TestFind(t *testing.T) {
	for reference, want := range map[string]string{
		"jolt": "jolt", "jolt@0.1.0": "jolt", "infinyon/jolt": "jolt", "infinyon/json-sql@0.2.1": "json-sql",
		"infinyon-labs/array-map-json@0.1.1": "array-map-json",
		"acme/jolt":                          "", "jolt@": "", "/jolt": "", "Jolt": "", "": "",
	} {
		if got, ok := builtin.Find(reference); got.Name != want || ok != (want != "") {
			t.Errorf("%q finds %q, %v", reference, got.Name, ok)
		}
	}
	if !slices.IsSortedFunc(builtin.All(), func(a, b builtin.Builtin) int { return strings.Compare(a.Name, b.Name) }) {
		t.Error("the table is out of order")
	}
}

func TestOpenNamesTheParameter(t *testing.T) {
	expectRefusal(t, "regex-filter", nil, `"regex" is missing`)
	expectRefusal(t, "regex-filter", params{"regexp": "a"}, `no parameter "regexp"; regex-filter takes regex`)
	expectRefusal(t, "regex-filter", params{"regex": "("}, `bad parameter "regex": missing closing )`)
	expectRefusal(t, "regex-filter", params{"regex": `["0-9"]`}, `["0-9"] is a list; in YAML, put quotes`)
	expectRefusal(t, "array-map-json", params{"x": ""}, "takes none")
	expectRefusal(t, "jolt", params{"spec": "["}, "spec")
	expectRefusal(t, "jolt", params{"spec": `[{"operation":"sort"}]`, "context": "{"}, "context")
	expectRefusal(t, "jolt", params{"spec": strings.Repeat(" ", 1<<20+1)}, `"spec": it is larger`)
	expectRefusal(t, "xml-to-json", params{"strings": "yes"}, `"strings"`)
	for _, split := range []string{"", "a/b", "<a>", "a b", "a/"} {
		expectRefusal(t, "xml-to-json", params{"split": split}, `"split"`)
	}
}

func TestRegexFilter(t *testing.T) {
	expect(t, run(t, "regex-filter", params{"regex": "[Cc]at"}, "Cat", "dog", "", "\xff\x00 a cat"), "Cat", "\xff\x00 a cat")
	expect(t, run(t, "regex-filter", params{"regex": "^$"}, "Cat", ""), "")
}

func TestJolt(t *testing.T) {
	p := params{
		"spec":    `[{"operation":"shift","spec":{"a":"b"}},{"operation":"modify-default-beta","spec":{"c":"^site"}}]`,
		"context": `{"site":"x"}`,
	}
	expect(t, run(t, "jolt", p, `{"a":12345678901234567890.10}`, "no", `{"a":1}`), `{"b":12345678901234567890.10,"c":"x"}`, "! JSON", `{"b":1,"c":"x"}`)
}

func TestArrayMapJSON(t *testing.T) {
	got := run(t, "array-map-json", nil, "\ufeff[ {\"b\": 1.10, \"a\": [ ]},\r\n\"s\", null, 18446744073709551617 ]\n", "[]", "{}", "[1,", "[2]")
	expect(t, got, `{"b":1.10,"a":[]}`, `"s"`, "null", "18446744073709551617", "! not an object", "! JSON", "2")
}

func TestKeys(t *testing.T) {
	for _, c := range []struct {
		name       string
		params     params
		value, key string
	}{
		{"regex-filter", params{"regex": "a"}, "a", "k"},
		{"jolt", params{"spec": `[{"operation":"sort"}]`}, "{}", "k"},
		{"json-sql", oneColumn("a", `"type":"int"`), "{}", "k"},
		{"xml-to-json", params{"split": "a"}, "<a/>", "k"},
		{"array-map-json", nil, "[1]", ""},
	} {
		chain, err := open(t, c.name, c.params)
		if err != nil {
			t.Fatal(err)
		}
		result, err := chain.Apply(t.Context(), []batch.Record{{Key: []byte("k"), Value: []byte(c.value)}})
		if err != nil || len(result.Records) != 1 || string(result.Records[0].Key) != c.key {
			t.Errorf("%s: %+v, %v", c.name, result, err)
		}
	}
}

func TestARecordPastALimitIsRejectedAndTheNextGoesOn(t *testing.T) {
	t.Parallel()
	expect(t, run(t, "array-map-json", nil, "[0"+strings.Repeat(",0", 1_000_000)+"]", strings.Repeat("[", 5000), "[1]"),
		"! more than 1000000 records", "! nested", "1")

	columns := make([]string, 70)
	for i := range columns {
		columns[i] = fmt.Sprintf(`"c%d":{"json-key":"a","value":{"type":"text"}}`, i)
	}
	p := params{"mapping": `{"table":"t","columns":{` + strings.Join(columns, ",") + `}}`}
	expect(t, run(t, "json-sql", p, `{"a":"`+strings.Repeat("x", 1<<20)+`"}`), "! output limit")

	expect(t, run(t, "xml-to-json", nil, strings.Repeat("<a>", 401), "<a"+strings.Repeat(` b=""`, 10_001)+"/>", "<a/>"),
		"! 400 deep", "! 10000 attributes", `{"a":""}`)
}

func TestAnEndedContextIsNoRejection(t *testing.T) {
	b, _ := builtin.Find("xml-to-json")
	step, err := b.Module.Open(t.Context(), transform.Setup{})
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if done, err := step.Run(ctx, []transform.Record{{Value: []byte("<a/>")}}, new(transform.Output)); done != 0 || !errors.Is(err, context.Canceled) {
		t.Fatal(done, err)
	}
}

func TestStreamsThatShareAStepKeepTheirOwnResults(t *testing.T) {
	var streams sync.WaitGroup
	for stream := range 4 {
		streams.Go(func() {
			var values, want []string
			for i := range 200 {
				want = append(want, fmt.Sprintf(`"%d\n%d"`, stream, i))
				values = append(values, "["+want[i]+"]")
			}
			expect(t, run(t, "array-map-json", nil, values...), want...)
		})
	}
	streams.Wait()
}
