//go:build cgo

package wasm_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/transform"
	"github.com/leatstream/leat/internal/transform/wasmtest"
)

func printed(t *testing.T, s transform.Stage, in []batch.Record) (lines []string) {
	t.Helper()
	s.Log = func(line string) { lines = append(lines, line) }
	run(t, open(t, s), in)
	return lines
}

func wantLines(t *testing.T, got []string, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("printed lines (-want +got):\n%.2000s", diff)
	}
}

func TestPrintedLinesAreCleaned(t *testing.T) {
	in := records("  plain é", "two\r\n\nlines", "\x1b[2J\ta\u009bb\x00", "\xff", strings.Repeat("x", 4096), strings.Repeat("€", 2000))
	wantLines(t, printed(t, stage(t, engine, wasmtest.Echo()), in),
		"starting", "  plain é", "two", "lines", " [2J a b", "\uFFFD", strings.Repeat("x", 4096), strings.Repeat("€", 1365)+"…")
}

// The last line has no newline, and those before it are printed again by the rewind.
func TestEachPrintedLineArrivesOnceDespiteATrap(t *testing.T) {
	for _, position := range []int{3, 700} {
		in, want := numbersWith(position, wasmtest.Trigger), []string{"starting"}
		for _, r := range in[:position+1] {
			want = append(want, string(r.Value))
		}
		wantLines(t, printed(t, stage(t, engine, wasmtest.Echo()), in), want...)
	}
}

func TestAFloodOfLinesIsCutShortAndCounted(t *testing.T) {
	const count = 1_000_000
	got := printed(t, stage(t, engine, wasmtest.Echo()), records(strings.Repeat("\nx", count)[1:]))[1:]
	kept := len(got) - 1
	if want := fmt.Sprintf("(%d more lines were dropped)", count-kept); got[kept] != want || kept > count/10 {
		t.Errorf("got %d lines and then %q, want few and then %q", kept, got[kept], want)
	}
}

func TestLinesArriveFromAModuleThatCannotStart(t *testing.T) {
	var lines []string
	s := stage(t, engine, wasmtest.Filter{
		Imports: `(import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))`,
		Fields: `
			(data (i32.const 0) "\10\00\00\00" "\03\00\00\00") (data (i32.const 16) "why")
			(func (export "init") (param i32 i32 i32) (result i32)
				(drop (call $write (i32.const 2) (i32.const 0) (i32.const 1) (i32.const 8)))
				unreachable)`,
	}.Wasm())
	s.Log = func(line string) { lines = append(lines, line) }
	_, err := transform.Open(t.Context(), []transform.Stage{s})
	wantError(t, err, "could not start")
	wantLines(t, lines, "why")
}
