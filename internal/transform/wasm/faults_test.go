//go:build cgo

package wasm_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/transform"
	"github.com/leatstream/leat/internal/transform/wasm"
	"github.com/leatstream/leat/internal/transform/wasmtest"
)

const timeLimit = "it ran past the time limit of 500ms"

func TestT1EndlessCall(t *testing.T) {
	t.Parallel()
	wantFault(t, strict, wasmtest.Loop(), timeLimit)
	for name, binary := range map[string][]byte{
		"sleep": wasmtest.Sleep(),
		// These two have no loop or call of their own, where epochs are usually checked.
		"host calls": wasmtest.Filter{
			Imports: `(import "wasi_snapshot_preview1" "random_get" (func $random (param i32 i32) (result i32)))`,
			OnTrigger: `(drop (memory.grow (i32.const 512)))` +
				strings.Repeat(`(drop (call $random (i32.const 0x100000) (i32.const 0x1000000)))`, 2000),
		}.Wasm(),
		"bulk memory": wasmtest.Filter{
			OnTrigger: `(drop (memory.grow (i32.const 700)))` +
				strings.Repeat(`(memory.fill (i32.const 0x100000) (i32.const 1) (i32.const 0x2800000))`, 2000),
		}.Wasm(),
	} {
		t.Run(name, func(t *testing.T) {
			run(t, open(t, stage(t, strict, binary)), numbersWith(3, wasmtest.Trigger)).wantEnd(t, 3, timeLimit)
		})
	}
}

func TestT1EndlessStart(t *testing.T) {
	t.Parallel()
	for _, binary := range [][]byte{
		wasmtest.LoopInStart(),
		wasmtest.LoopInInitialize(),
		wasmtest.Filter{Alloc: `(loop $forever (br $forever))`}.Wasm(),
	} {
		_, err := strict.Compile(t.Context(), binary)
		wantError(t, err, timeLimit)
	}
	_, err := transform.Open(t.Context(), []transform.Stage{stage(t, strict, wasmtest.LoopInInit())})
	wantError(t, err, `smartmodule "guest" could not start: `+timeLimit)
}

// The healthy stream waits longer for its turn than a call may take, and is not charged for it.
func TestT1MoreLoopsThanCalls(t *testing.T) {
	t.Parallel()
	e := wasm.New(wasm.Limits{CallTime: 500 * time.Millisecond, Calls: 2})
	healthy := open(t, stage(t, e, wasmtest.KeepAll()))
	looping := make([]*transform.Chain, 6)
	for i := range looping {
		looping[i] = open(t, stage(t, e, wasmtest.Loop()))
	}
	var streams sync.WaitGroup
	for _, chain := range looping {
		streams.Go(func() { wantError(t, run(t, chain, records(wasmtest.Trigger)).err, timeLimit) })
	}
	defer streams.Wait()
	in := numbers(10_000)
	run(t, healthy, in).wantRecords(t, in)
}

// With one call at a time, the second loop's time can begin only after the first's is up.
func TestT1CallsAreCapped(t *testing.T) {
	t.Parallel()
	const callTime = 500 * time.Millisecond
	e := wasm.New(wasm.Limits{CallTime: callTime, Calls: 1})
	chains := []*transform.Chain{open(t, stage(t, e, wasmtest.Loop())), open(t, stage(t, e, wasmtest.Loop()))}
	began := time.Now()
	var streams sync.WaitGroup
	for _, chain := range chains {
		streams.Go(func() { wantError(t, run(t, chain, records(wasmtest.Trigger)).err, timeLimit) })
	}
	streams.Wait()
	if took := time.Since(began); took < 2*callTime {
		t.Errorf("both loops used up their time within %s, so they ran side by side", took)
	}
}

// Each record takes a tenth of the limit by the guest's own clock.
func TestT1TimeLimitIsForEachRecord(t *testing.T) {
	t.Parallel()
	slow := wasmtest.Filter{
		Imports: `(import "wasi_snapshot_preview1" "clock_time_get" (func $now (param i32 i64 i32) (result i32)))`,
		OnTrigger: `
			(drop (call $now (i32.const 1) (i64.const 0) (i32.const 0)))
			(loop $wait
				(drop (call $now (i32.const 1) (i64.const 0) (i32.const 8)))
				(br_if $wait (i64.lt_u (i64.sub (i64.load (i32.const 8)) (i64.load (i32.const 0))) (i64.const 50_000_000))))`,
	}.Wasm()
	in := numbers(1000)
	for i := range 20 {
		in[700+i].Value = []byte(wasmtest.Trigger)
	}
	run(t, open(t, stage(t, strict, slow)), in).wantRecords(t, in)
}

func TestT2MemoryBomb(t *testing.T) {
	wantFault(t, strict, wasmtest.HoardMemory(), "it reached the memory limit of 48 MiB")
	wantFault(t, strict, wasmtest.HoardTable(), "it trapped")

	for reason, fields := range map[string]string{
		"memory count too high": `(memory 1)`,
		"table count too high":  `(table 1 funcref) (table 1 funcref)`,
		"exceeds table limits":  `(table 10_000_000 funcref)`,
	} {
		_, err := strict.Compile(t.Context(), wasmtest.Filter{Fields: fields}.Wasm())
		wantError(t, err, reason)
	}
}

func TestT2ManyStreamsShareABudget(t *testing.T) {
	e := wasm.New(wasm.Limits{MemoryBytes: 64 << 20, TotalMemoryBytes: 256 << 20})
	hoarder, modest := stage(t, e, wasmtest.Hold(60)), stage(t, e, wasmtest.KeepAll())
	fill := func(s transform.Stage) (chains []*transform.Chain) {
		for len(chains) < 1000 {
			chain, err := transform.Open(t.Context(), []transform.Stage{s})
			if errors.Is(err, transform.ErrExhausted) {
				return chains
			} else if err != nil {
				t.Fatal(err)
			}
			chains = append(chains, chain)
		}
		t.Fatal("the budget never ran out")
		return nil
	}
	for range 2 { // the second round needs all that the first gave back
		hoarders, others := fill(hoarder), fill(modest)
		if len(hoarders) != 3 || len(others) < 50 {
			t.Errorf("opened %d hoarders and %d modest streams, want 3 and at least 50", len(hoarders), len(others))
		}
		for _, chain := range append(hoarders, others...) {
			chain.Close()
		}
	}
}

func TestT2FailedStreamsGiveMemoryBackBeforeClose(t *testing.T) {
	e := wasm.New(wasm.Limits{MemoryBytes: 16 << 20, TotalMemoryBytes: 24 << 20})
	for range 40 {
		got := run(t, open(t, stage(t, e, wasmtest.HoardMemory())), records(wasmtest.Trigger))
		got.wantEnd(t, 0, "the memory limit of 16 MiB")
	}
}

func TestT3Faults(t *testing.T) {
	const kept = "\x00\x00\x00\x01" + "\x0e\x00\x00\x00\x00\x02x\x00" + "\x00"
	for name, test := range map[string]struct {
		binary []byte
		reason string
	}{
		"trap":           {wasmtest.Trap(), "it trapped (wasm `unreachable` instruction executed)"},
		"stack overflow": {wasmtest.OverflowStack(), "call stack exhausted"},
		"exit":           {wasmtest.Exit(), "it exited with status 3"},
		"wild load":      {wasmtest.Filter{OnTrigger: `(drop (i32.load (i32.const -8)))`}.Wasm(), "out of bounds"},
		"output outside": {wasmtest.Announce(1<<30, 8), "its output lies outside its memory"},
		"output wraps":   {wasmtest.Announce(1<<32-4, 8), "its output lies outside its memory"},
		"length wraps":   {wasmtest.Announce(8, 1<<32-4), "its output lies outside its memory"},
		"no output":      {wasmtest.Reply(0, nil), "without announcing an output"},
		"status":         {wasmtest.Reply(-22, nil), "it returned status -22"},
		"false length":   {wasmtest.MisstateOutput(), "its output is malformed"},
		"false count":    {wasmtest.Reply(0, []byte("\x7f\xff\xff\xff\x00")), "its output is malformed"},
		"false status":   {wasmtest.Reply(2, []byte(kept)), "it has 1 results, and the status says 2"},
		"trailing bytes": {wasmtest.Reply(1, []byte(kept+"more")), "it goes on after its end"},
		"stray result": {
			wasmtest.Reply(1, []byte("\x00\x00\x00\x01"+"\x0e\x00\x00\x01\x00\x02x\x00"+"\x00")),
			"for a record that it was not given",
		},
		"repeated result": {
			wasmtest.Reply(2, []byte("\x00\x00\x00\x02"+kept[4:12]+kept[4:])),
			"a result out of order",
		},
		"stray error": {
			wasmtest.Reply(0, []byte("\x00\x00\x00\x00"+"\x01\x00\x00"+"\x00\x00\x00\x00\x00\x00\x00\x07"+"\x00\x00\x00")),
			"an error for a record that it was not given",
		},
	} {
		t.Run(name, func(t *testing.T) { wantFault(t, engine, test.binary, test.reason) })
	}
}

func TestT3AllocOutsideMemory(t *testing.T) {
	binary := wasmtest.Filter{Alloc: `(if (i32.gt_u (local.get $len) (i32.const 1000)) (then (return (i32.const -16))))`}.Wasm()
	in := numbersWith(700, strings.Repeat("x", 1000))
	got := run(t, open(t, stage(t, engine, binary)), in)
	got.wantEnd(t, 700, "its alloc returned a range outside its memory")
	got.wantRecords(t, in[:700])
}

// The guest counts in its memory and in a global. A vector global cannot be saved,
// so that guest never gets a batch.
func TestT3StateSurvivesARewind(t *testing.T) {
	for name, extra := range map[string]string{"rewindable": "", "not rewindable": `(global (mut v128) (v128.const i64x2 0 0))`} {
		t.Run(name, func(t *testing.T) {
			binary := wasmtest.Filter{
				Fields:    extra + `(global $seen (mut i64) (i64.const 0))`,
				OnTrigger: `unreachable`,
				Keep: `
					(global.set $seen (i64.add (global.get $seen) (i64.const 1)))
					(i32.store (i32.const 0) (i32.add (i32.load (i32.const 0)) (i32.const 1)))
					(i32.or
						(i64.eqz (i64.rem_u (global.get $seen) (i64.const 101)))
						(i32.eqz (i32.rem_u (i32.load (i32.const 0)) (i32.const 103))))`,
			}.Wasm()
			const position = 400_000 // several snapshots in
			in := numbersWith(position, wasmtest.Trigger)
			got := run(t, open(t, stage(t, engine, binary)), in)
			got.wantEnd(t, position, "it trapped")
			got.wantRecords(t, slices.DeleteFunc(in[:position], func(r batch.Record) bool {
				seen := r.Offset - firstOffset + 1
				return seen%101 != 0 && seen%103 != 0
			}))
		})
	}
}

// A guest that would not give the same results again cannot be rewound, so the error
// can name only the batch.
func TestT3RandomGuestIsNotRewound(t *testing.T) {
	binary := wasmtest.Filter{
		Imports:   `(import "wasi_snapshot_preview1" "random_get" (func $random (param i32 i32) (result i32)))`,
		OnTrigger: `unreachable`,
		Keep:      `(drop (call $random (i32.const 0) (i32.const 1))) (i32.and (i32.load (i32.const 0)) (i32.const 1))`,
	}.Wasm()
	got := run(t, open(t, stage(t, engine, binary)), numbersWith(700, wasmtest.Trigger))
	if got.consumed > 700 {
		t.Fatalf("consumed %d inputs, past the trap", got.consumed)
	}
	if got.consumed < 700 {
		got.wantEnd(t, got.consumed, "on this record or a later one, up to offset")
	}
}

// wantCounts checks that an unruly guest saw each record once, with its offset and timestamp.
func wantCounts(t *testing.T, got outcome) {
	t.Helper()
	for _, r := range got.records {
		inflated := len(r.Value) > 1<<20
		if want := fmt.Sprint(r.Offset-firstOffset+1, r.Offset, r.Timestamp); string(r.Value) != want && !inflated {
			t.Fatalf("got %q, want %q", r.Value, want)
		}
	}
}

func TestGoGuestFaults(t *testing.T) {
	t.Parallel()
	unruly := stage(t, strict, wasmtest.Unruly(t))
	for command, reason := range map[string]string{
		"sleep": timeLimit,                                        // T1
		"hoard": "it reached the memory limit of 48 MiB",          // T2
		"crash": "it panicked; its log says: panic: as asked",     // T3
		"exit":  "it exited with status 3; its log says: leaving", // T3
	} {
		t.Run(command, func(t *testing.T) {
			got := run(t, open(t, unruly), numbersWith(700, command))
			got.wantEnd(t, 700, reason)
			wantCounts(t, got)
		})
	}
	t.Run("a panic rejects only its record", func(t *testing.T) {
		got := run(t, open(t, unruly), numbersWith(700, "panic"))
		if got.err != nil || len(got.failures) != 1 || len(got.records) != 800 {
			t.Fatalf("got %d records, rejections %v and error %v", len(got.records), got.failures, got.err)
		}
		wantError(t, got.failures[0], "offset 1700: panic: as asked")
		wantCounts(t, got)
	})
	t.Run("T4 results that fit singly but not in a batch", func(t *testing.T) {
		in := numbers(1000)
		for i := range 30 {
			in[700+i].Value = []byte("inflate")
		}
		got := run(t, open(t, unruly), in)
		if got.err != nil || len(got.records) != len(in) {
			t.Fatalf("got %d records and error %v", len(got.records), got.err)
		}
		wantCounts(t, got)
	})
	t.Run("no files or environment", func(t *testing.T) {
		run(t, open(t, unruly), records("snoop")).wantSummary(t, "0:files=false env=0")
	})
}

func TestT4OutputBomb(t *testing.T) {
	wantFault(t, engine, wasmtest.HugeOutput(), "exceed the output limit")

	// Three million empty records take 21 MB in the guest, and far more in the host.
	manyRecords := wasmtest.Filter{OnTrigger: `
		(drop (memory.grow (i32.const 400)))
		(i32.store (i32.const 0) (call $swap_bytes (i32.const 3_000_000)))
		(call $copy_records (i32.const 0) (i32.const 21_000_005))
		(return (i32.const 3_000_000))`,
	}.Wasm()
	wantFault(t, engine, manyRecords, "exceed the output limit")
}

func TestT4LogFlood(t *testing.T) {
	got := run(t, open(t, stage(t, engine, wasmtest.FloodLog())), records(wasmtest.Trigger))
	got.wantEnd(t, 0, "its log says: last words")
}

func TestT4NoOutput(t *testing.T) {
	got := run(t, open(t, stage(t, engine, wasmtest.DropAll())), numbers(1_000_000))
	if got.err != nil || got.consumed != 1_000_000 || len(got.records) != 0 {
		t.Errorf("consumed %d, with %d records and error %v", got.consumed, len(got.records), got.err)
	}
}

func TestEndedContextIsNotTheModulesFault(t *testing.T) {
	chain := open(t, stage(t, engine, wasmtest.KeepAll()))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if result, err := chain.Apply(ctx, numbers(10)); !errors.Is(err, context.Canceled) || result.Consumed != 0 {
		t.Errorf("consumed %d with error %v", result.Consumed, err)
	}
}
