package spu_test

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/transform/wasm"
	"github.com/leatstream/leat/internal/transform/wasmtest"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

func (f fixture) store(name string, module []byte) {
	f.Must(f.client.Admin().CreateModule(f.Ctx, name, module, client.Replace()))
}

func inline(module []byte) client.ConsumerOption {
	return client.Chain(client.Step{Module: "local.wasm", WASM: module})
}

func TestOutputsKeepTheirSourcesOffsetTimeAndHeaders(t *testing.T) {
	f := start(t)
	f.store("repeat", wasmtest.Repeat(t))
	f.store("keep", wasmtest.KeepAll())
	at := time.UnixMilli(1_700_000_000_000)
	records := []client.Record{
		{Offset: 0, Time: at, Value: []byte("skipped")},
		{Offset: 1, Time: at.Add(time.Hour), Value: []byte("a"), Headers: []client.Header{{Key: "h", Value: []byte("1")}}},
		{Offset: 2, Time: at, Key: []byte("tombstone")},
		{Offset: 3, Time: at.Add(-time.Hour), Value: []byte("b")},
		{Offset: 4, Time: at, Value: []byte("bad")},
	}
	p := f.Producer(f.client)
	for _, record := range records {
		f.Must(p.Send(f.Ctx, record))
	}
	f.Must(p.Close(f.Ctx))

	chain := []client.ConsumerOption{client.FromOffset(1), client.Transform("repeat", map[string]string{"times": "2"}), client.Transform("keep", nil)}
	var got []client.Record
	for record, err := range f.Consumer(f.client, append(chain, client.StopAfter(3))...).Records(f.Ctx) {
		f.Must(err)
		got = append(got, record)
	}
	if diff := cmp.Diff([]client.Record{records[1], records[1], records[2], records[3], records[3]}, got); diff != "" {
		t.Error(diff)
	}

	values, err := f.Read(f.client, chain...)
	f.Want("a", "a", "", "b", "b")(values, nil)
	if refusal, ok := errors.AsType[*client.RecordError](err); !ok || refusal.Module != "repeat" || refusal.Offset != 4 {
		t.Errorf("got %v", err)
	}
}

func TestABadChainFailsWhenTheConsumerIsMade(t *testing.T) {
	f := start(t)
	f.store("repeat", wasmtest.Repeat(t))
	wantError(t, f.client.Admin().CreateModule(f.Ctx, "text", []byte("not a module")), client.ErrInvalidModule)
	for _, test := range []struct {
		step   client.Step
		kind   error
		phrase string
	}{
		{client.Step{Module: "text"}, client.ErrModuleNotFound, `"text"`},
		{client.Step{Module: "notes.txt", WASM: []byte("not a module")}, client.ErrInvalidModule, "notes.txt"},
		{client.Step{Module: "repeat", Kind: "filter"}, client.ErrInvalidModule, "array-map"},
		{client.Step{Module: "repeat"}, client.ErrTransformFailed, "its init failed"},
	} {
		_, err := f.client.Consumer(f.Ctx, nodetest.Topic, client.Chain(test.step))
		wantError(t, err, test.kind, test.phrase)
	}
}

// T1, T2, T3, T4
func TestAFaultyModuleEndsOnlyItsOwnStream(t *testing.T) {
	t.Parallel()
	f := withTopic(nodetest.Start(t, func(r *nodetest.Rig) {
		r.Config.Engine = wasm.New(wasm.Limits{CallTime: time.Second, MemoryBytes: 128 << 20})
	}))
	healthy := f.Consumer(f.client, inline(wasmtest.KeepAll()))
	f.Produce(f.client, "a", "b", wasmtest.Trigger, "c")

	var streams errgroup.Group
	for name, module := range map[string][]byte{
		"loop": wasmtest.Loop(), "loop-too": wasmtest.Loop(), "sleep": wasmtest.Sleep(), "hoard": wasmtest.HoardMemory(),
		"trap": wasmtest.Trap(), "recurse": wasmtest.OverflowStack(), "exit": wasmtest.Exit(), "huge": wasmtest.HugeOutput(),
		"misstate": wasmtest.MisstateOutput(), "wrap": wasmtest.Announce(0xffff_fff0, 0x20),
	} {
		f.store(name, module)
		streams.Go(func() error {
			got, err := f.Read(f.client, client.Transform(name, nil))
			if !errors.Is(err, client.ErrTransformFailed) || !slices.Equal(got, []string{"a", "b"}) ||
				!strings.Contains(err.Error(), strconv.Quote(name)) || !strings.Contains(err.Error(), "offset 2") {
				return fmt.Errorf("%s: got %q and %w", name, got, err)
			}
			return nil
		})
	}
	f.Produce(f.client, "meanwhile")
	f.Want("a", "b", wasmtest.Trigger, "c", "meanwhile")(f.Take(healthy, 5))
	f.Must(streams.Wait())
}

func TestAnAggregatesTotalsSurviveARestart(t *testing.T) {
	f := start(t, client.Partitions(2))
	f.store("sum", wasmtest.Sum(t))
	consumer := f.Consumer(f.client, client.Chain(client.Step{Module: "sum", Initial: []byte("100")}))
	add := func(partition int, number, total string) {
		t.Helper()
		f.produceTo(partition, number)
		f.Want(total)(f.Take(consumer, 1))
	}
	add(0, "1", "101")
	add(0, "2", "103")
	f.Stop()
	f.Config.Engine = wasm.New(wasm.Limits{}) // as in a new process
	f.Resume()
	add(0, "3", "106")
	add(1, "50", "150")
}

func TestAResumedStreamKeepsItsModule(t *testing.T) {
	f := start(t)
	f.store("m", wasmtest.KeepAll())
	consumer := f.Consumer(f.client, client.Transform("m", nil))
	f.store("m", wasmtest.DropAll())
	f.Network.Cut()
	f.Produce(f.client, "a")
	f.Want("a")(f.Take(consumer, 1))
	f.Want()(f.Read(f.client, client.Transform("m", nil)))

	f.Stop()
	f.Config.Engine = wasm.New(wasm.Limits{}) // which has never seen the first module
	f.Resume()
	f.Produce(f.client, "b")
	f.Want("b")(f.Take(consumer, 1))
}

// T4
func TestAnExpansionResumesInTheMiddle(t *testing.T) {
	const sources, times = 12, 10_000 // far more than the consumer reads ahead
	f := start(t)
	f.store("repeat", wasmtest.Repeat(t))
	var values []string
	for i := range sources {
		values = append(values, fmt.Sprintf("%0100d", i))
	}
	f.Produce(f.client, values...)

	seen := 0
	consumer := f.Consumer(f.client, client.FromBeginning(), client.StopAtEnd(), client.Transform("repeat", map[string]string{"times": strconv.Itoa(times)}))
	for record, err := range consumer.Records(f.Ctx) {
		f.Must(err)
		if source := seen / times; record.Offset != int64(source) || string(record.Value) != values[source] {
			t.Fatalf("output %d has offset %d", seen, record.Offset)
		}
		if seen++; seen%25_000 == 5000 {
			f.Network.Cut()
		}
	}
	if seen != sources*times {
		t.Errorf("got %d outputs", seen)
	}
}

func TestAChainOverManyPartitionsKeepsEachOnesState(t *testing.T) {
	const partitions, each = 70, 3000 // each gets little credit, and they take turns
	f := start(t, client.Partitions(partitions))
	f.store("sum", wasmtest.Sum(t))
	f.store("repeat", wasmtest.Repeat(t))
	f.Produce(f.client, slices.Repeat([]string{"1"}, partitions*each)...)

	var totals [partitions]int
	chain := client.Chain(client.Step{Module: "repeat", Params: map[string]string{"times": "3"}}, client.Step{Module: "sum"})
	for record, err := range f.Consumer(f.client, client.FromBeginning(), client.StopAtEnd(), chain).Records(f.Ctx) {
		f.Must(err)
		if totals[record.Partition]++; string(record.Value) != strconv.Itoa(totals[record.Partition]) {
			t.Fatalf("output %d of partition %d is %s", totals[record.Partition], record.Partition, record.Value)
		}
	}
	if slices.Min(totals[:]) != 3*each {
		t.Errorf("got totals %v", totals)
	}
}

// T4
func TestThePositionAdvancesWithNoOutput(t *testing.T) {
	const count = 1_000_000
	f := start(t)
	f.Produce(f.client, make([]string, count)...)
	stream := f.consume(&leatv1.ConsumeRequest{
		Chain:     []*leatv1.Step{{Name: "drop", Wasm: wasmtest.DropAll()}},
		Subscribe: []*leatv1.Subscription{{CreditBytes: 1 << 20}},
	})
	for position := int64(0); position < count; {
		response := f.receive(stream)
		if len(response.GetBatches()) > 0 || response.GetError() != nil {
			t.Fatalf("got %v", response)
		}
		position = response.GetNext().GetOffset()
	}
}

// T2
func TestAFinishedStreamFreesItsInstance(t *testing.T) {
	t.Parallel()
	f := withTopic(nodetest.Start(t, func(r *nodetest.Rig) { r.Config.Engine = wasm.New(wasm.Limits{TotalMemoryBytes: 256 << 20}) }))
	f.store("hold", wasmtest.Hold(16))
	f.Produce(f.client, "a")
	for range 100 {
		consumer := f.Consumer(f.client, client.FromBeginning(), client.Transform("hold", nil))
		f.Want("a")(f.Take(consumer, 1))
		consumer.Close()
	}
}
