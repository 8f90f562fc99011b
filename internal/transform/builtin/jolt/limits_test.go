package jolt_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/transform/builtin/jolt"
)

// numbered joins count copies of format, each given its number.
func numbered(count int, format string) string {
	parts := make([]string, count)
	for i := range parts {
		parts[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(parts, ",")
}

func times(count int, step string) string {
	return strings.Join(slices.Repeat([]string{step}, count), ",")
}

func TestSpecLimits(t *testing.T) {
	for _, c := range []struct{ name, steps, want string }{
		{"size", shift(`{"a":"` + strings.Repeat("b", 256<<10) + `"}`), "larger than 256 KiB"},
		{"nesting", shift(strings.Repeat(`{"a":`, 1000)), "nested more than"},
		{"alternatives", shift(strings.Repeat(`{"a|b":`, 64) + `"c"` + strings.Repeat("}", 64)), "too complex"},
		{"a path", shift(`{"a":"` + strings.Repeat("b.", 1001) + `"}`), "more than 1000 parts"},
		{"regexes", overwrite(`{` + numbered(20, `"%d":"=split('`+strings.Repeat("a{1000}", 140)+`',@0)"`) + `}`), "too complex"},
	} {
		if _, err := jolt.Compile([]byte(chain(c.steps)), nil); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: %.300v, want %s", c.name, err, c.want)
		}
	}
}

func TestRecordLimits(t *testing.T) {
	const work = "too much work"
	long := strings.Repeat("a", 10_000)
	for _, c := range []struct{ name, steps, doc, want string }{
		{"not JSON", shift(`{"a":"b"}`), `{"a":`, "not JSON"},
		{"an index in the record", shift(`{"a":"[@0]"}`), `{"a":2000000000}`, work},
		{"an index in a default", step("default", `{"a[]":{"2000000000":1}}`), `{"a":[]}`, work},
		{"an index in a modify", overwrite(`{"a":{"[2000000000]":1}}`), `{"a":[]}`, work},
		{"a doubling document", times(64, shift(`{"a":["a.x","a.y"]}`)), `{"a":1}`, work},
		{"a doubling string", times(64, overwrite(`{"a?":"=concat(@0,@0)"}`)), `{"a":"b"}`, work},
		{"a string written often", times(16, shift(`{"a":["a.x","a.y"]}`)), `{"a":"` + long + `"}`, "larger than 64 MiB"},
		{"growing depth", times(3, shift(`{"a":"`+strings.Repeat("a.", 600)+`"}`)), `{"a":1}`, "nested more than"},
		{"a regex that reads far ahead", overwrite(`{"a?":"=split('a*b|a',@0)"}`), `{"a":"` + long + `"}`, work},
		{"a regex in the record", overwrite(`{"a?":"=split(@0,x)"}`), `{"a":"(?<=b)"}`, "RE2"},
		{"a default for an object", step("default", `{"a":1}`), `[]`, "is an array"},
	} {
		runner := compile(t, c.steps).NewRunner()
		if got, err := runner.Apply([]byte(">"), []byte(c.doc)); string(got) != ">" || err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: %.80s, %v; want %s", c.name, got, err, c.want)
		}
		if _, err := runner.Apply(nil, []byte(`"next"`)); err != nil {
			t.Errorf("after %s: %v", c.name, err)
		}
	}
}

func TestLargeButReasonableRecords(t *testing.T) {
	const keys = 20_000
	runner := compile(t,
		shift(`{"*":{"@":["o.&","l"]},"`+strings.Repeat("*a", 40)+`*b*":null}`),
		step("default", `{"o":{"*":0}}`),
		`{"operation":"sort"}`,
		step("remove", `{"o":{"*0":""}}`),
		overwrite(`{"l":"=squashDuplicates","o":{"*":"=toString"}}`),
		overwrite(`{"*":"=size"}`),
	).NewRunner()
	got, err := runner.Apply(nil, []byte(`{"`+strings.Repeat("a", 5000)+`":0,`+numbered(keys, `"k%[1]d":%[1]d`)+`}`))
	if want := fmt.Sprintf(`{"l":%d,"o":%d}`, keys, 1+keys*9/10); err != nil || string(got) != want {
		t.Errorf("got %.200s, %v; want %s", got, err, want)
	}
}
