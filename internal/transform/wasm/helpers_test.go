//go:build cgo

package wasm_test

import (
	"errors"
	"fmt"
	"log"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/transform"
	"github.com/leatstream/leat/internal/transform/wasm"
	"github.com/leatstream/leat/internal/transform/wasmtest"
)

// Go guests are slow to compile, so tests share these engines. The first is patient
// enough for a busy machine; the second has limits that are quick to reach.
var (
	engine = wasm.New(wasm.Limits{CallTime: time.Minute, CachedModules: 1000})
	strict = wasm.New(wasm.Limits{CallTime: 500 * time.Millisecond, MemoryBytes: 48 << 20, CachedModules: 1000})
)

func TestMain(m *testing.M) {
	if os.Args[0] == compilerName {
		if err := wasm.ServeCompiler(os.Stdin, os.Stdout); err != nil {
			log.Fatal(err)
		}
		return
	}
	goleak.VerifyTestMain(m)
}

const (
	firstOffset    = 1000
	firstTimestamp = 1_700_000_000_000
)

func compile(t testing.TB, e *wasm.Engine, binary []byte) transform.Module {
	t.Helper()
	module, err := e.Compile(t.Context(), binary)
	if err != nil {
		t.Fatal(err)
	}
	return module
}

// stage returns a stage named "guest". Params are names and values by turns.
func stage(t testing.TB, e *wasm.Engine, binary []byte, params ...string) transform.Stage {
	t.Helper()
	s := transform.Stage{Name: "guest", Module: compile(t, e, binary), Params: map[string]string{}}
	for pair := range slices.Chunk(params, 2) {
		s.Params[pair[0]] = pair[1]
	}
	return s
}

func open(t testing.TB, stages ...transform.Stage) *transform.Chain {
	t.Helper()
	chain, err := transform.Open(t.Context(), stages)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(chain.Close)
	return chain
}

func records(values ...string) []batch.Record {
	in := make([]batch.Record, len(values))
	for i, value := range values {
		in[i] = batch.Record{Offset: firstOffset + int64(i), Timestamp: firstTimestamp + int64(i), Value: []byte(value)}
	}
	return in
}

// numbers returns records with the values 0 to n-1.
func numbers(n int) []batch.Record {
	values := make([]string, n)
	for i := range values {
		values[i] = strconv.Itoa(i)
	}
	return records(values...)
}

// numbersWith returns the numbers up to position, then value, then a hundred more.
func numbersWith(position int, value string) []batch.Record {
	in := numbers(position + 101)
	in[position].Value = []byte(value)
	return in
}

// outcome is all that became of a stream.
type outcome struct {
	records  []batch.Record
	failures []*transform.StepError
	consumed int
	err      error
}

// run applies chain to all of in, skipping rejected records.
func run(t testing.TB, chain *transform.Chain, in []batch.Record) (o outcome) {
	for o.consumed < len(in) && o.err == nil {
		var result transform.Result
		result, o.err = chain.Apply(t.Context(), in[o.consumed:])
		o.consumed += result.Consumed
		for _, r := range result.Records {
			r.Key, r.Value = slices.Clone(r.Key), slices.Clone(r.Value)
			o.records = append(o.records, r)
		}
		if result.Failure != nil {
			o.failures = append(o.failures, result.Failure)
		}
	}
	return o
}

// summary describes records as "INDEX:VALUE ..." and then rejections as "INDEX! ...",
// where INDEX is that of the input.
func (o outcome) summary() string {
	var words []string
	for _, r := range o.records {
		words = append(words, fmt.Sprintf("%d:%s", r.Offset-firstOffset, r.Value))
	}
	for _, failure := range o.failures {
		words = append(words, fmt.Sprintf("%d!", failure.Offset-firstOffset))
	}
	if o.err != nil {
		words = append(words, o.err.Error())
	}
	return strings.Join(words, " ")
}

func (o outcome) wantSummary(t testing.TB, want string) {
	t.Helper()
	if got := o.summary(); got != want {
		t.Errorf("got  %.500s\nwant %.500s", got, want)
	}
}

func (o outcome) wantRecords(t testing.TB, want []batch.Record) {
	t.Helper()
	if len(o.records) != len(want) {
		t.Fatalf("got %d records and error %v, want %d records", len(o.records), o.err, len(want))
	}
	for i := range want {
		if !reflect.DeepEqual(o.records[i], want[i]) {
			t.Fatalf("record %d (-want +got):\n%.2000s", i, cmp.Diff(want[i], o.records[i]))
		}
	}
}

// wantEnd checks that the stream ended just before the input at position, for reason.
func (o outcome) wantEnd(t testing.TB, position int, reason string) {
	t.Helper()
	failure, ok := errors.AsType[*transform.StepError](o.err)
	if !ok || failure.Step != "guest" || failure.Offset != int64(firstOffset+position) || o.consumed != position {
		t.Fatalf("consumed %d and got error %v, want a failure of input %d", o.consumed, o.err, position)
	}
	wantError(t, failure, reason)
}

func wantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

// wantFault checks that a faulty filter delivers all that comes before its trigger and
// blames the trigger: early, when records go singly, and late, when they go in batches.
func wantFault(t *testing.T, e *wasm.Engine, binary []byte, reason string) {
	t.Helper()
	for _, position := range []int{3, 700} {
		in := numbersWith(position, wasmtest.Trigger)
		got := run(t, open(t, stage(t, e, binary)), in)
		got.wantEnd(t, position, reason)
		got.wantRecords(t, in[:position])
	}
}
