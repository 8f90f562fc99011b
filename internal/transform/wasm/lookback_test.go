//go:build cgo

package wasm_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/transform"
	"github.com/leatstream/leat/internal/transform/wasmtest"
)

func withPast(s transform.Stage, past []batch.Record) transform.Stage {
	s.Past = func(yield func([]batch.Record, error) bool) {
		for part := range slices.Chunk(past, 3000) {
			if !yield(part, nil) {
				return
			}
		}
	}
	return s
}

func TestLookBack(t *testing.T) { testLookBack(t, wasmtest.Dedup()) }

func testLookBack(t *testing.T, binary []byte) {
	dedup := stage(t, engine, binary)
	run(t, open(t, dedup), records("a", "b", "a")).wantSummary(t, "0:a 1:b")
	run(t, open(t, withPast(dedup, records("b", "c"))), records("a", "b", "a", "d")).wantSummary(t, "0:a 3:d")

	// The past takes several calls, and what was learned outlives the rewind at the trap.
	in := numbersWith(9000, wasmtest.Trigger)
	past := append(records(strings.Repeat("x", 1<<20)), in[:7000]...)
	past = append(past, in[8000:8990]...)
	got := run(t, open(t, withPast(dedup, past)), in)
	got.wantEnd(t, 9000, "it ")
	got.wantRecords(t, slices.Concat(in[7000:8000], in[8990:9000]))

	_, err := transform.Open(t.Context(), []transform.Stage{withPast(dedup, numbersWith(4000, "bad"))})
	wantError(t, err, `smartmodule "guest" could not look back: at offset 5000, its look_back failed: the value is bad`)
}

func TestLookBackFaults(t *testing.T) {
	t.Parallel()
	for body, reason := range map[string]string{
		`unreachable`:                   "it trapped",
		`(loop $forever (br $forever))`: timeLimit,
		`(return (i32.const -66))`:      "its look_back returned status -66 (input not understood)",
		`(return (i32.const -99))`:      "its look_back returned status -99",
	} {
		// The input starts with its base offset, and 1003 ends in 0xeb.
		binary := wasmtest.Filter{Fields: `
			(func (export "look_back") (param $in i32) (param i32 i32) (result i32)
				(if (i32.eq (i32.load8_u offset=7 (local.get $in)) (i32.const 0xeb)) (then ` + body + `))
				(i32.const 0))`,
		}.Wasm()
		_, err := transform.Open(t.Context(), []transform.Stage{withPast(stage(t, strict, binary), numbers(10))})
		wantError(t, err, "could not look back: at offset 1003, "+reason)
	}
}

func TestThePastIsNotReadForAModuleWithoutLookBack(t *testing.T) {
	s := stage(t, engine, wasmtest.KeepAll())
	s.Past = func(func([]batch.Record, error) bool) { t.Error("the past was read") }
	open(t, s)
}
