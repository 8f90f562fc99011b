//go:build cgo

package wasm_test

import (
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/transform"
	"github.com/leatstream/leat/internal/transform/wasmtest"
)

func stateless(s transform.Stage) transform.Stage {
	s.Stateless = true
	return s
}

func TestStatelessGuestIsStartedAfreshToFindTheRecordToBlame(t *testing.T) {
	echo, in := stage(t, engine, wasmtest.Echo()), numbersWith(700, wasmtest.Trigger)
	got := run(t, open(t, stateless(echo)), in)
	got.wantEnd(t, 700, "it trapped")
	got.wantRecords(t, in[:700])
	wantLines(t, printed(t, stateless(echo), in), printed(t, echo, in)...)
}

func TestStatelessGuestKeepsWhatItLearnedFromThePast(t *testing.T) {
	in := numbersWith(700, wasmtest.Trigger)
	got := run(t, open(t, withPast(stateless(stage(t, engine, wasmtest.Dedup())), in[:690])), in)
	got.wantEnd(t, 700, "it trapped")
	got.wantRecords(t, in[690:700])
}

func TestGuestWithAnAllocatorOfItsOwn(t *testing.T) {
	// It takes new pages for every input and its output.
	leaky := stage(t, strict, wasmtest.Filter{
		Fields: `(func $handle_alloc_error unreachable)`,
		Alloc: `
			(local.set $missing (memory.grow (i32.add (i32.shr_u (local.get $len) (i32.const 15)) (i32.const 1))))
			(if (i32.lt_s (local.get $missing) (i32.const 0)) (then (call $handle_alloc_error)))
			(return (i32.shl (local.get $missing) (i32.const 16)))`,
	}.Wasm())
	in, value := numbers(1000), []byte(strings.Repeat("x", 33<<10))
	for i := range in {
		in[i].Value = value
	}
	run(t, open(t, stateless(leaky)), in).wantRecords(t, in)

	got := run(t, open(t, leaky), in)
	got.wantEnd(t, got.consumed, "it reached the memory limit of 48 MiB, and leat cannot free the outputs of its allocator")
	got.wantRecords(t, in[:got.consumed])
}
