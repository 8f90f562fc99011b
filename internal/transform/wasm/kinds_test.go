//go:build cgo

package wasm_test

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/transform"
	"github.com/leatstream/leat/internal/transform/wasmtest"
)

// guests are modules of each kind that behave as wasmtest's Go guests do.
type guests struct {
	substring, upper, halve, repeat, sum func(testing.TB) []byte
	// predatesInit is set if the guests cannot say what is wrong with their parameters.
	predatesInit bool
}

var goGuests = guests{
	substring: wasmtest.Substring, upper: wasmtest.Upper, halve: wasmtest.Halve, repeat: wasmtest.Repeat, sum: wasmtest.Sum,
}

func TestGoGuests(t *testing.T) {
	t.Parallel()
	testGuests(t, goGuests)
	t.Run("outputs are freed", func(t *testing.T) { testOutputsAreFreed(t, goGuests) })
}

// testGuests is what modules must do, whatever their language.
func testGuests(t *testing.T, g guests) {
	for name, test := range map[string]func(*testing.T, guests){
		"each kind":                 testEachKind,
		"parameters":                testParameters,
		"records keep their fields": testRecordFields,
		"long chain":                testLongChain,
		"aggregate resumes":         testAggregateResumes,
		"32 MiB record":             testLargeRecord,
		"T4 expansion":              testExpansion,
	} {
		t.Run(name, func(t *testing.T) { test(t, g) })
	}
}

func testEachKind(t *testing.T, g guests) {
	for _, test := range []struct {
		kind     transform.Kind
		stage    transform.Stage
		in, want string
	}{
		{transform.Filter, stage(t, engine, g.substring(t), "text", "at"), "cat dog bat", "0:cat 2:bat"},
		{transform.Map, stage(t, engine, g.upper(t)), "a bad c", "0:A 2:C 1!"},
		{transform.FilterMap, stage(t, engine, g.halve(t)), "8 3 x 4", "0:4 3:2 2!"},
		{transform.ArrayMap, stage(t, engine, g.repeat(t), "times", "2"), "a bad c", "0:a 0:a 2:c 2:c 1!"},
		{transform.ArrayMap, stage(t, engine, g.repeat(t), "times", "0"), "a bad c", "1!"},
		{transform.Aggregate, stage(t, engine, g.sum(t)), "x 1 2 y 3", "1:1 2:3 4:6 0! 3!"},
	} {
		if got := test.stage.Module.Kind(); got != test.kind {
			t.Errorf("got kind %s, want %s", got, test.kind)
		}
		run(t, open(t, test.stage), records(strings.Fields(test.in)...)).wantSummary(t, test.want)
	}

	got := run(t, open(t, stage(t, engine, g.upper(t))), records("bad"))
	wantError(t, got.failures[0], `smartmodule "guest" failed at offset 1000: the value is bad`)
}

func testParameters(t *testing.T, g guests) {
	longest := strings.Repeat("x", 32767)
	run(t, open(t, stage(t, engine, g.substring(t), "text", longest)), records("x", longest)).wantSummary(t, "1:"+longest)

	for want, params := range map[string][]string{
		`parameter "text" is longer than the limit`: {"text", longest + "x"},
		`parameter "text" is not UTF-8`:             {"text", "\xff"},
	} {
		_, err := transform.Open(t.Context(), []transform.Stage{stage(t, engine, g.substring(t), params...)})
		wantError(t, err, want)
	}

	refused, reason := stage(t, engine, g.substring(t)), `its init failed: the parameter "text" is required`
	if g.predatesInit {
		refused, reason = stage(t, engine, g.repeat(t), "times", "often"), "it refused its parameters"
	}
	_, err := transform.Open(t.Context(), []transform.Stage{refused})
	wantError(t, err, `"guest" could not start: `+reason)
}

func testRecordFields(t *testing.T, g guests) {
	in := numbers(3000)
	for i := range in {
		r := &in[i]
		r.Key = [][]byte{nil, {}, []byte("key")}[i%3]
		r.Headers = []batch.Header{{Key: "index", Value: r.Value}}
		r.Offset += int64(i/1000)<<32 + int64(i) // gaps, some too wide for a delta
		r.Timestamp += int64(i/700)<<31 - int64(i%5)*1000
		if i%7 == 0 {
			r.Value = [][]byte{nil, {}}[i%2]
		}
	}
	chain := open(t,
		stage(t, engine, g.substring(t), "text", ""),
		stage(t, engine, g.upper(t)),
		stage(t, engine, g.repeat(t), "times", "1"))
	run(t, chain, in).wantRecords(t, in)
}

func testLongChain(t *testing.T, g guests) {
	in := numbers(5000)
	var results, rejections []string
	total := 0
	for i := range in {
		if i%450 == 449 {
			in[i].Value = []byte("1x")
			rejections = append(rejections, fmt.Sprintf("%d!", i))
		} else if i%2 == 0 && bytes.Contains(in[i].Value, []byte("1")) {
			for range 3 {
				total += i / 2
				results = append(results, fmt.Sprintf("%d:%d", i, total))
			}
		}
	}
	chain := open(t,
		stage(t, engine, g.substring(t), "text", "1"),
		stage(t, engine, g.repeat(t), "times", "3"),
		stage(t, engine, g.halve(t)),
		stage(t, engine, g.sum(t)))
	run(t, chain, in).wantSummary(t, strings.Join(append(results, rejections...), " "))
	if got, want := fmt.Sprintf("%q", chain.Accumulators()), fmt.Sprintf(`["" "" "" "%d"]`, total); got != want {
		t.Errorf("got accumulators %s, want %s", got, want)
	}
}

func testAggregateResumes(t *testing.T, g guests) {
	in := numbers(1000)
	sum := stage(t, engine, g.sum(t))
	sum.Accumulator = []byte("500")
	first := open(t, sum)
	run(t, first, in[:600])

	sum.Accumulator = first.Accumulators()[0]
	got := run(t, open(t, sum), in[600:])
	if last := got.records[len(got.records)-1]; string(last.Value) != strconv.Itoa(500+999*1000/2) {
		t.Errorf("got a total of %s", last.Value)
	}
}

func testLargeRecord(t *testing.T, g guests) {
	large := strings.Repeat("0123456789ABCDEF", 2<<20)
	in := records("1", large, "2", large)
	run(t, open(t, stage(t, engine, g.substring(t), "text", "")), in).wantRecords(t, in)
	run(t, open(t, stage(t, engine, g.upper(t))), in).wantRecords(t, in)
}

// An input is consumed only with all its outputs, so a stream can resume between any two.
func testExpansion(t *testing.T, g guests) {
	const times = 10_000
	in := records(strings.Repeat("a", 1024), strings.Repeat("b", 1024), strings.Repeat("c", 7000))
	repeat := stage(t, engine, g.repeat(t), "times", strconv.Itoa(times))
	for i := range 2 {
		result, err := open(t, repeat).Apply(t.Context(), in[i:])
		if err != nil || result.Consumed != 1 {
			t.Fatalf("consumed %d with error %v, want 1", result.Consumed, err)
		}
		outcome{records: result.Records}.wantRecords(t, slices.Repeat(in[i:i+1], times))
	}

	got := run(t, open(t, repeat), in[1:])
	got.consumed++
	got.wantEnd(t, 2, "exceed the output limit of 65 MiB")
	got.wantRecords(t, slices.Repeat(in[1:2], times))
}

// More passes through the guest than its memory could hold.
func testOutputsAreFreed(t *testing.T, g guests) {
	in := records(slices.Repeat([]string{strings.Repeat("x", 10_000)}, 100)...)
	chain := open(t, stage(t, engine, g.repeat(t), "times", "10"))
	for rest, outputBytes := in, 0; outputBytes < 600<<20; {
		result, err := chain.Apply(t.Context(), rest)
		if err != nil {
			t.Fatalf("after %d MiB: %v", outputBytes>>20, err)
		}
		outputBytes += len(result.Records) * len(in[0].Value)
		if rest = rest[result.Consumed:]; len(rest) == 0 {
			rest = in
		}
	}
}

func TestLegacyGuestsGetTheirVersionAndParametersInEveryInput(t *testing.T) {
	// The input ends with the last parameter's value and an empty join record.
	legacy := wasmtest.Filter{Legacy: true, Keep: `
		(i32.and
			(i32.eq (local.get $version) (i32.const 17))
			(i32.eq (i32.load8_u (i32.sub (i32.add (local.get $in) (local.get $len)) (i32.const 5))) (i32.const 0x79)))`,
	}.Wasm()
	in := numbers(500)
	run(t, open(t, stage(t, engine, legacy, "keep", "y")), in).wantRecords(t, in)
	run(t, open(t, stage(t, engine, legacy, "keep", "n")), in).wantSummary(t, "")
}

func TestCurrentGuestsGetTheirVersion(t *testing.T) {
	current := wasmtest.Filter{Keep: `(i32.eq (local.get $version) (i32.const 22))`}.Wasm()
	run(t, open(t, stage(t, engine, current)), records("a")).wantSummary(t, "0:a")
}

// Records on their way to a topic have no offsets yet.
func TestRecordsMayShareAnOffset(t *testing.T) {
	t.Parallel()
	var in, want []batch.Record
	for i := range 1000 {
		headers := []batch.Header{{Key: strconv.Itoa(i)}}
		in = append(in, batch.Record{Value: []byte(strconv.Itoa(i)), Headers: headers})
		if i == 700 {
			in[i].Value = []byte("bad")
		} else if i%2 == 0 {
			want = append(want, batch.Record{Value: []byte(strconv.Itoa(i / 2)), Headers: headers})
		}
	}
	run(t, open(t, stage(t, engine, wasmtest.Upper(t)), stage(t, engine, wasmtest.Halve(t))), in).wantRecords(t, want)
}
