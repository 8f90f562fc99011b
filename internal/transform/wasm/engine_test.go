//go:build cgo

package wasm_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/leatstream/leat/internal/transform"
	"github.com/leatstream/leat/internal/transform/wasm"
	"github.com/leatstream/leat/internal/transform/wasmtest"
)

func hashOf(binary []byte) string { return fmt.Sprintf("%x", sha256.Sum256(binary)) }

func TestCompileSaysWhyBytesAreNotASmartModule(t *testing.T) {
	const (
		memory = `(memory (export "memory") 1)`
		alloc  = `(func (export "alloc") (param i32) (result i32) (i32.const 0))`
	)
	filter := func(body string) string {
		return `(func (export "filter") (param i32 i32 i32) (result i32) ` + body + `)`
	}
	module := func(fields string) []byte { return wasmtest.Assemble("(module " + fields + ")") }
	sound := filter(`(i32.const 0)`)

	for _, test := range []struct {
		binary []byte
		reason string
	}{
		{nil, "not a SmartModule: it is not a WebAssembly binary"},
		{[]byte("<xml/>"), "it is not a WebAssembly binary"},
		{[]byte("\x00asm\x0d\x00\x01\x00"), "it is not a core WebAssembly module"},
		{wasmtest.KeepAll()[:100], "its WebAssembly is damaged"},
		{make([]byte, wasm.MaxModuleBytes+1), "the limit is 16 MiB"}, // T2
		{module(""), "it exports none of filter, map"},
		{module(memory + sound), "it does not export alloc"},
		{module(alloc + sound), "it does not export its memory"},
		{module(alloc + sound + `(func (export "memory"))`), "it does not export its memory"},
		{module(alloc + sound + `(memory (export "memory") 65536)`), "it starts with 4.0 GiB"}, // T2
		{module(alloc + sound + `(memory (export "memory") i64 1)`), "a feature that leat lacks"},
		{module(alloc + sound + `(memory (export "memory") 1 1 shared)`), "a feature that leat lacks"},
		{module(memory + alloc + sound + `(type $f (func)) (global (export "g") (ref null $f) (ref.null $f))`), "a feature that leat lacks"},
		{module(memory + alloc + sound + `(func (export "_start"))`), "-buildmode=c-shared"},
		{module(memory + alloc + `(func (export "filter") (param i32 i32) (result i32) (i32.const 0))`), "an export has the wrong type"},
		{module(memory + alloc + `(func (export "map") (param v128))`), "an export has the wrong type"},
		{module(memory + alloc + `(global (export "map") i32 (i32.const 0))`), "an export has the wrong type"},
		{module(`(import "env" "fetch" (func))` + memory + alloc + sound), "it imports env.fetch, which leat does not provide"},
		{module(`(import "" "" (global i32))` + memory + alloc + sound), "which leat does not provide"},
		{module(`(import "env" "copy_records" (func))` + memory + alloc + sound), "expected type"},
		{module(memory + alloc + filter(`(i32.const 7)`)), "it answered the version probe with status 7"},
		{module(memory + alloc + filter(`(i32.const -11)`)), "it answered an empty input with status -11"},
		{module(memory + alloc + filter(`unreachable`)), "it trapped"},
	} {
		_, err := engine.Compile(t.Context(), test.binary)
		wantError(t, err, test.reason)
		if _, ok := engine.Cached(hashOf(test.binary)); ok {
			t.Errorf("cached a module of which %s", test.reason)
		}
	}
}

func TestCallersShareOneCompilation(t *testing.T) {
	e, binary := wasm.New(wasm.Limits{}), wasmtest.KeepAll()
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	modules := make([]transform.Module, 16)
	var callers sync.WaitGroup
	for i := range modules {
		callers.Go(func() { // one who gives up must not fail the others
			if _, err := e.Compile(ended, binary); err != nil && !errors.Is(err, context.Canceled) {
				t.Error(err)
			}
		})
		callers.Go(func() {
			var err error
			if modules[i], err = e.Compile(t.Context(), binary); err != nil {
				t.Error(err)
			}
		})
	}
	callers.Wait()
	cached, _ := e.Cached(hashOf(binary))
	for _, module := range modules {
		if module != cached {
			t.Fatalf("got module %p, but %p is cached", module, cached)
		}
	}
}

func TestEvictionDisturbsNoUser(t *testing.T) {
	e := wasm.New(wasm.Limits{CachedModules: 1})
	evicted := stage(t, e, wasmtest.KeepAll())
	running := open(t, evicted)
	compile(t, e, wasmtest.DropAll())
	if _, ok := e.Cached(hashOf(wasmtest.KeepAll())); ok {
		t.Error("the cache outgrew its limit")
	}
	runtime.GC()
	run(t, running, records("a")).wantSummary(t, "0:a")
	run(t, open(t, evicted), records("b")).wantSummary(t, "0:b")
}

// Whatever compiles must run to an end, and what it delivers must come from its inputs.
func FuzzCompile(f *testing.F) {
	f.Add(wasmtest.KeepAll())
	f.Add(wasmtest.FloodLog())
	f.Add(wasmtest.Filter{Fields: `(global (mut i64) (i64.const -1)) (global f32 (f32.const 1)) (global (mut f64) (f64.const 1))`}.Wasm())
	e := wasm.New(wasm.Limits{CallTime: 50 * time.Millisecond, MemoryBytes: 8 << 20})
	f.Fuzz(func(t *testing.T, binary []byte) {
		module, err := e.Compile(t.Context(), binary)
		if err != nil {
			return
		}
		chain, err := transform.Open(t.Context(), []transform.Stage{{Module: module}})
		if err != nil {
			return
		}
		defer chain.Close()
		got := run(t, chain, numbersWith(300, wasmtest.Trigger))
		for _, r := range got.records {
			if r.Offset < firstOffset || r.Offset >= int64(firstOffset+got.consumed) {
				t.Fatalf("got offset %d after %d inputs", r.Offset, got.consumed)
			}
		}
	})
}
