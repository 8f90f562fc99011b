//go:build cgo

package wasm_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/transform"
	"github.com/leatstream/leat/internal/transform/wasmtest"
)

// BenchmarkHost measures the host alone, under a guest that does next to nothing.
func BenchmarkHost(b *testing.B) {
	benchmarkChain(b, events(128), stage(b, engine, wasmtest.KeepAll()))
}

func BenchmarkGo(b *testing.B) { benchmarkGuests(b, goGuests) }

func benchmarkGuests(b *testing.B, g guests) {
	filter := func(text string) transform.Stage { return stage(b, engine, g.substring(b), "text", text) }
	b.Run("filter/128B/tenth", func(b *testing.B) { benchmarkChain(b, events(128), filter("error")) })
	b.Run("filter/128B/all", func(b *testing.B) { benchmarkChain(b, events(128), filter("level")) })
	b.Run("filter/5KiB/tenth", func(b *testing.B) { benchmarkChain(b, events(5<<10), filter("error")) })
	b.Run("map/128B", func(b *testing.B) { benchmarkChain(b, events(128), stage(b, engine, g.upper(b))) })
	b.Run("array-map/128B/twice", func(b *testing.B) {
		benchmarkChain(b, events(128), stage(b, engine, g.repeat(b), "times", "2"))
	})
	b.Run("aggregate", func(b *testing.B) { benchmarkChain(b, numbers(10_000), stage(b, engine, g.sum(b))) })
	b.Run("open", func(b *testing.B) {
		stages, in := []transform.Stage{filter("error")}, events(128)[:1]
		for b.Loop() {
			chain, err := transform.Open(b.Context(), stages)
			if err != nil {
				b.Fatal(err)
			}
			run(b, chain, in).wantRecords(b, in)
			chain.Close()
		}
	})
}

// events returns 1 MiB of JSON records of this size. Every tenth has the level "error".
func events(size int) []batch.Record {
	values := make([]string, 1<<20/size)
	for i := range values {
		level := "info"
		if i%10 == 0 {
			level = "error"
		}
		head := fmt.Sprintf(`{"id":%d,"level":%q,"text":"`, i, level)
		values[i] = head + strings.Repeat("the quick brown fox ", size)[:size-len(head)-2] + `"}`
	}
	return records(values...)
}

// benchmarkChain counts one input record as an operation.
func benchmarkChain(b *testing.B, in []batch.Record, stages ...transform.Stage) {
	chain := open(b, stages...)
	b.ReportAllocs()
	b.ResetTimer()
	for consumed := 0; consumed < b.N; {
		rest := in[consumed%len(in):]
		result, err := chain.Apply(b.Context(), rest[:min(len(rest), b.N-consumed)])
		if err != nil || result.Failure != nil {
			b.Fatal(err, result.Failure)
		}
		consumed += result.Consumed
	}
}
