package spu_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/transform/wasmtest"
	"github.com/leatstream/leat/leattest"
)

const backlog = 100_000

// slowFilter drops every record, after some microseconds' work.
var slowFilter = wasmtest.Filter{
	Fields: `(func $spin (param $n i32) (loop $more (br_if $more (local.tee $n (i32.sub (local.get $n) (i32.const 1))))))`,
	Keep:   `(call $spin (i32.const 10000)) (i32.const 0)`,
}

// heavyChains cost some microseconds a record, and let none through.
var heavyChains = map[string]client.ConsumerOption{
	"wasm":      client.Transform("slow", nil),
	"stateless": client.Transform("slow-stateless", nil),
	"built-in": client.Chain(
		client.Step{Module: "jolt", Params: map[string]string{"spec": `[{"operation":"shift","spec":{"all":{"*":"by.k&"}}}]`}},
		client.Step{Module: "regex-filter", Params: map[string]string{"regex": "never"}},
	),
}

// withBacklog returns a client of a node with records in the topic "in", and none in "out".
func withBacklog(b *testing.B) *client.Client {
	ctx, c := b.Context(), leattest.Start(b).Client()
	admin := c.Admin()
	must(b, errors.Join(admin.CreateTopic(ctx, "in"), admin.CreateTopic(ctx, "out"),
		admin.CreateModule(ctx, "slow", slowFilter.Wasm()), admin.CreateModule(ctx, "slow-stateless", slowFilter.Wasm(), client.Stateless())))
	p, err := c.Producer(ctx, "in")
	must(b, err)
	for range backlog {
		must(b, p.Send(ctx, client.Record{Value: []byte(`{"all":[` + strings.Repeat(`"one",`, 19) + `2]}`)}))
	}
	must(b, p.Close(ctx))
	return c
}

func must(b *testing.B, err error) {
	if err != nil {
		b.Helper()
		b.Fatal(err)
	}
}

func readBacklog(ctx context.Context, c *client.Client, options ...client.ConsumerOption) error {
	consumer, err := c.Consumer(ctx, "in", append(options, client.FromBeginning(), client.StopAtEnd())...)
	if err != nil {
		return err
	}
	defer consumer.Close()
	for _, err := range consumer.Records(ctx) {
		if err != nil {
			return err
		}
	}
	return nil
}

func BenchmarkOnePartitionThroughAChain(b *testing.B) {
	c := withBacklog(b)
	for name, chain := range heavyChains {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				must(b, readBacklog(b.Context(), c, chain))
			}
			b.ReportMetric(float64(backlog*b.N)/b.Elapsed().Seconds(), "records/s")
		})
	}
}

func BenchmarkSkippingEveryRecord(b *testing.B) {
	c := withBacklog(b)
	for b.Loop() {
		must(b, readBacklog(b.Context(), c, client.Transform("array-map-json", nil), client.SkipErrors(func(*client.RecordError) {})))
	}
	b.ReportMetric(float64(backlog*b.N)/b.Elapsed().Seconds(), "records/s")
}

func BenchmarkProduceBesideHeavyStreams(b *testing.B) {
	c := withBacklog(b)
	for _, name := range []string{"none", "wasm", "built-in"} {
		ctx, stop := context.WithCancel(b.Context())
		var streams sync.WaitGroup
		if chain, ok := heavyChains[name]; ok {
			for range 16 {
				streams.Go(func() {
					for ctx.Err() == nil {
						if err := readBacklog(ctx, c, chain); err != nil && ctx.Err() == nil {
							b.Error(err)
							return
						}
					}
				})
			}
		}
		for _, records := range []int{1, 20_000} {
			b.Run(fmt.Sprintf("%s/%d", name, records), func(b *testing.B) { benchmarkProduce(b, c, records) })
		}
		stop()
		streams.Wait()
	}
}

// benchmarkProduce times rounds of sending so many records and waiting for them to be acknowledged.
func benchmarkProduce(b *testing.B, c *client.Client, records int) {
	p, err := c.Producer(b.Context(), "out")
	must(b, err)
	var rounds []time.Duration
	for record := (client.Record{Value: make([]byte, 128)}); b.Loop(); {
		start := time.Now()
		for range records {
			must(b, p.Send(b.Context(), record))
		}
		must(b, p.Flush(b.Context()))
		rounds = append(rounds, time.Since(start))
	}
	must(b, p.Close(b.Context()))
	slices.Sort(rounds)
	b.ReportMetric(float64(records*b.N)/b.Elapsed().Seconds(), "records/s")
	b.ReportMetric(rounds[len(rounds)/2].Seconds()*1e3, "p50-ms")
	b.ReportMetric(rounds[len(rounds)*99/100].Seconds()*1e3, "p99-ms")
}
