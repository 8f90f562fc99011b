//go:build cgo

package wasm_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/transform"
	"github.com/leatstream/leat/internal/transform/wasm"
	"github.com/leatstream/leat/internal/transform/wasmtest"
)

// crowd opens streams, and has each do work, until one is refused.
func crowd(t *testing.T, s transform.Stage, work func(*transform.Chain)) (chains []*transform.Chain) {
	t.Helper()
	for {
		chain, err := transform.Open(t.Context(), []transform.Stage{s})
		if errors.Is(err, transform.ErrExhausted) {
			wantError(t, err, "read fewer partitions at a time, or close other streams")
			return chains
		} else if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(chain.Close)
		work(chain)
		chains = append(chains, chain)
	}
}

func TestT2ACrowdLeavesRunningStreamsRoom(t *testing.T) {
	e := wasm.New(wasm.Limits{TotalMemoryBytes: 256 << 20})
	growing := open(t, stage(t, e, wasmtest.Filter{
		OnTrigger: `(if (i32.lt_s (memory.grow (i32.const 768)) (i32.const 0)) (then unreachable))`, // 48 MiB
	}.Wasm()))
	trapping := open(t, stage(t, e, wasmtest.Trap()))
	crowd(t, stage(t, e, wasmtest.KeepAll()), func(*transform.Chain) {})

	in := numbersWith(700, wasmtest.Trigger)
	run(t, trapping, in).wantEnd(t, 700, "it trapped") // a rewind is not a new stream
	run(t, growing, in).wantRecords(t, in)
}

func TestT2ACrowdCanAllWorkAtOnce(t *testing.T) {
	e := wasm.New(wasm.Limits{TotalMemoryBytes: 64 << 20})
	in := events(128)[:2000]
	for _, chain := range crowd(t, stage(t, e, wasmtest.Hold(3)), func(*transform.Chain) {}) {
		run(t, chain, in).wantRecords(t, in)
	}
}

func TestRestGivesBackMemoryAndKeepsState(t *testing.T) {
	e := wasm.New(wasm.Limits{TotalMemoryBytes: 64 << 20})
	s, in := stage(t, e, wasmtest.Trap()), numbers(5000)
	chains := crowd(t, s, func(chain *transform.Chain) { run(t, chain, in).wantRecords(t, in) })
	for _, chain := range chains {
		chain.Rest()
	}
	if more := crowd(t, s, func(*transform.Chain) {}); len(more) < len(chains)/2 {
		t.Errorf("%d resting streams made room for only %d more", len(chains), len(more))
	}

	rested := chains[0]
	if allocations := testing.AllocsPerRun(10, rested.Rest); allocations > 0 {
		t.Errorf("resting again made %v allocations", allocations)
	}
	run(t, rested, numbersWith(700, wasmtest.Trigger)).wantEnd(t, 700, "it trapped")
	rested.Rest() // its instance is gone
}

func TestTheLargestRecordPassesAFilter(t *testing.T) {
	in := records(strings.Repeat("a", batch.MaxRecordSize))
	run(t, open(t, stage(t, engine, wasmtest.Substring(t), "text", "a")), in).wantRecords(t, in)
}
