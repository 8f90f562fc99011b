package chains_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/chains"
)

const fileOfTwoSteps = `transforms:
  - uses: acme/enrich@1.2.0
    invoke: insert
    lookback: {last: 50, age: 5m}
    with: &common
      unit: celsius
      limits: {low: 0, high: 40}
  - with:
      <<: *common
      unit: kelvin
    uses: other
`

func TestAFileAsPeopleSaveIt(t *testing.T) {
	want := []client.Step{
		{Module: "acme/enrich@1.2.0", Params: map[string]string{"unit": "celsius", "limits": `{"low":0,"high":40}`}, Lookback: client.Lookback{Last: 50, Age: 5 * time.Minute}},
		{Module: "other", Params: map[string]string{"unit": "kelvin", "limits": `{"low":0,"high":40}`}},
	}
	for _, text := range []string{fileOfTwoSteps, "\ufeff" + strings.ReplaceAll(fileOfTwoSteps, "\n", "\r\n\r\n"), "---\n" + fileOfTwoSteps + "---\n"} {
		got, err := chains.ParseFile([]byte(text))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%q: %v %s", text, err, diff)
		}
	}
}

func withValue(value string) []byte {
	return []byte("transforms:\n- uses: m\n  with:\n    p: " + value + "\n")
}

func TestAParameterReachesTheModuleAsWritten(t *testing.T) {
	for value, want := range map[string]string{
		`007`: `007`, `1.10`: `1.10`, `True`: `True`, `no`: `no`, `0x1F`: `0x1F`, `2024-01-02`: `2024-01-02`, `""`: ``, `"null"`: `null`,
		`123456789012345678901234567890`:                                 `123456789012345678901234567890`,
		`'{"b": 1}'`:                                                     `{"b": 1}`,
		`{z: 1, a: [], m: {}, 5: x, "<<": y}`:                            `{"z":1,"a":[],"m":{},"5":"x","<<":"y"}`,
		`[1.10, -0, 1e999, 12345678901234567890]`:                        `[1.10,-0,1e999,12345678901234567890]`,
		`[007, 0x1F, 1_000, +1, .5, .inf]`:                               `["007","0x1F","1_000","+1",".5",".inf"]`,
		`["1", '2', !!str 3, "true", no]`:                                `["1","2","3","true","no"]`,
		`[true, False, null, ~, {a: }]`:                                  `[true,false,null,null,{"a":null}]`,
		`["&1 <é>\t\"", 2024-01-02]`:                                     `["&1 <é>\t\"","2024-01-02"]`,
		`[&a {x: 1, y: 2}, &b {x: 3, w: 4}, {v: 0, <<: [*a, *b], y: 5}]`: `[{"x":1,"y":2},{"x":3,"w":4},{"v":0,"x":1,"w":4,"y":5}]`,
	} {
		steps, err := chains.ParseFile(withValue(value))
		if err != nil || steps[0].Params["p"] != want {
			t.Errorf("%s: got %v, %v; want %s", value, steps, err, want)
		}
	}
}

func aliasBomb(item string) string {
	bomb := "[&a0 {}"
	for i := range 40 {
		bomb += fmt.Sprintf(", &a%d "+item, i+1, i, i)
	}
	return bomb + "]"
}

func TestAMistakeNamesItsLineAndKey(t *testing.T) {
	for text, want := range map[string]string{
		"":                                    `there are no steps`,
		"transforms:\n":                       `there are no steps`,
		"transform: []":                       `line 1: unknown key "transform"; did you mean "transforms"?`,
		"- uses: m":                           `line 1: expected keys and values`,
		"transforms: {uses: m}":               `line 1: key "transforms" needs a list`,
		"transforms:\n- m":                    `line 2: key "transforms" needs keys and values`,
		"transforms:\n- uses: m\n- with: {}":  `line 3: transforms: a step needs the key "uses"`,
		"transforms:\n- uses: m\n  witth: {}": `line 3: unknown key "transforms.witth"; did you mean "with"?`,
		"transforms:\n- uses: m\n  uses: n":   `line 3: key "transforms.uses" is already set on line 2`,
		"transforms:\n- uses: m\n  with: a=b": `line 3: key "transforms.with" needs keys and values`,
		"transforms:\n- uses: m\n  lookback: {last: -1}":   `line 3: transforms.lookback.last: "-1" is not a number of records`,
		"transforms:\n- uses: m\n  lookback: {age: 5}":     `line 3: transforms.lookback.age: "5" is not a duration`,
		string(withValue("")):                              `line 4: key "transforms.with.p" has no value`,
		string(withValue("null")):                          `line 4: key "transforms.with.p" has no value`,
		string(withValue("1\n    p: 2")):                   `line 5: key "transforms.with.p" is already set on line 4`,
		string(withValue("{a: 1, a: 2}")):                  `line 4: key "transforms.with.p.a" is already set`,
		string(withValue("\n      a: &1")):                 `line 5: transforms.with.p: YAML reads &1 as an anchor; put the text in quotes`,
		string(withValue("!cat")):                          `line 4: transforms.with.p: YAML reads !cat as a tag`,
		string(withValue("{{name}}")):                      `line 4: a key cannot be a list or a map`,
		string(withValue("{<<: 1}")):                       `line 4: key "transforms.with.p.<<" needs keys and values`,
		string(withValue("&a [*a]")):                       `line 4: values are nested more than`,
		string(withValue(aliasBomb("[*a%d, *a%d]"))):       `line 4: aliases add more than 1 MiB`,
		string(withValue(aliasBomb("{<<: [*a%d, *a%d]}"))): `line 4: aliases add more than 1 MiB`,
	} {
		if _, err := chains.ParseFile([]byte(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.80q: got %v, want %s", text, err, want)
		}
	}
}

func TestALine(t *testing.T) {
	got, err := chains.ParseLine(`{"uses":"a\/b","with":{"spec":[{"z":1.0,"a":"\\ud83d \ud83d\ude00"}],"n":7},"lookback":{"last":1}}`)
	want := client.Step{Module: "a/b", Params: map[string]string{"spec": `[{"z":1.0,"a":"\\ud83d 😀"}]`, "n": "7"}, Lookback: client.Lookback{Last: 1}}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v %s", err, diff)
	}
	for text, want := range map[string]string{
		``: `expected a step`, `jolt`: `expected keys and values`, `{}`: `a step needs the key "uses"`,
		`{"use":"m"}`: `unknown key "use"; did you mean "uses"?`, `{"uses":"m"`: `not valid JSON`,
	} {
		if _, err := chains.ParseLine(text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestParseOnError(t *testing.T) {
	for text, want := range map[string]chains.OnError{"fail": {}, "skip": {Skip: true}, "dead-letter:a.b": {DeadLetter: "a.b"}} {
		if got, err := chains.ParseOnError(text); got != want || err != nil {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "ignore", "dead-letter", "dead-letter:", "skip:t"} {
		if _, err := chains.ParseOnError(text); err == nil {
			t.Errorf("%q is accepted", text)
		}
	}
}

func FuzzAListIsValidJSON(f *testing.F) {
	for _, seed := range []string{`1.10, 007, "a", {b: ~}`, `&a {x: 1}, {<<: *a}`, `!!int x, !!bool y, !!float 1`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, items string) {
		steps, err := chains.ParseFile(withValue("[" + items + "]"))
		if err == nil && !json.Valid([]byte(steps[0].Params["p"])) {
			t.Errorf("got %q", steps[0].Params["p"])
		}
	})
}
