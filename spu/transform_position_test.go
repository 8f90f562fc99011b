package spu_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/transform/wasmtest"
)

var (
	tally  = client.Group("tally")
	sum    = client.Step{Module: "sum", Initial: []byte("100")}
	thrice = client.Step{Module: "repeat", Params: map[string]string{"times": "3"}}
)

// withModules returns a fixture that has these steps' modules, and chains of each shape.
func withModules(t *testing.T, options ...client.TopicOption) (fixture, map[string]client.ConsumerOption) {
	f := start(t, options...)
	f.store("sum", wasmtest.Sum(t))
	f.store("repeat", wasmtest.Repeat(t))
	return f, map[string]client.ConsumerOption{
		"array-map":       client.Chain(thrice),
		"aggregate":       client.Chain(sum),
		"last-aggregate":  client.Chain(thrice, sum),
		"inner-aggregate": client.Chain(sum, thrice),
		"two-aggregates":  client.Chain(sum, sum),
	}
}

func (f fixture) storedOffset(name string) int64 {
	positions, err := f.client.Admin().Consumers(f.Ctx)
	f.Must(err)
	return positions[slices.IndexFunc(positions, func(p client.ConsumerPosition) bool { return p.Name == name })].Offset
}

func TestT4AConsumerResumesInsideAResponseWithItsTotals(t *testing.T) {
	f, chains := withModules(t)
	f.Produce(f.client, nodetest.Numbers(1, 20)...)
	for name, chain := range chains {
		want, err := f.Read(f.client, chain)
		f.Must(err)
		outputs, at := len(want)/20, 0
		for _, step := range []struct {
			take   int
			commit bool
		}{{5, true}, {6, false}, {3, true}} {
			consumer := f.Consumer(f.client, client.Named(name), chain)
			f.Want(want[at : at+step.take]...)(f.Take(consumer, step.take))
			if at += step.take - 1; step.commit {
				f.Must(consumer.Commit(f.Ctx))
				at++
			}
			f.Must(consumer.Close())
			at -= at % outputs // a source whose outputs are not all finished is read again
			if stored := f.storedOffset(name); stored != int64(at/outputs) {
				t.Fatalf("%s: offset %d is stored, want %d", name, stored, at/outputs)
			}
		}
		f.Want(want[at:]...)(f.Read(f.client, client.Named(name), chain))
	}
}

func TestT4APositionMovesOnWhenAFilterDropsEverything(t *testing.T) {
	f := start(t)
	f.Produce(f.client, nodetest.Numbers(1, 1000)...)
	f.Want()(f.Read(f.client, tally, inline(wasmtest.DropAll())))
	if stored := f.storedOffset("tally"); stored != 1000 {
		t.Errorf("offset %d is stored", stored)
	}
}

func TestAPositionDoesNotPassARecordThatAModuleRefused(t *testing.T) {
	f, chains := withModules(t)
	f.Produce(f.client, "1", "2", "bad", "4")
	for _, name := range []string{"last-aggregate", "inner-aggregate"} {
		chain := chains[name]
		for range 2 {
			_, err := f.Read(f.client, client.Named(name), chain)
			if _, ok := errors.AsType[*client.RecordError](err); !ok || f.storedOffset(name) != 2 {
				t.Errorf("%s: got %v, with offset %d stored", name, err, f.storedOffset(name))
			}
		}
	}
}

func TestAChainMayChangeUnlessItHoldsATotal(t *testing.T) {
	f, chains := withModules(t)
	f.Produce(f.client, "1", "2", "3", "4")
	f.Want("1", "1", "1")(f.Read(f.client, tally, chains["array-map"], client.StopAfter(0)))
	f.Want("102")(f.Read(f.client, tally, chains["aggregate"], client.StopAfter(1)))
	_, err := f.Read(f.client, tally, chains["inner-aggregate"])
	wantError(t, err, client.ErrInvalid, "another chain", "reset")
	_, err = f.Read(f.client, tally)
	wantError(t, err, client.ErrInvalid, "another chain")
	f.Want("105")(f.Read(f.client, tally, chains["aggregate"], client.StopAfter(2)))
	f.Must(f.client.Admin().ResetConsumer(f.Ctx, "tally", nodetest.Topic, client.FromOffset(3)))
	f.Want("104", "104", "104")(f.Read(f.client, tally, chains["inner-aggregate"]))
}

func TestOutputsAndTotalsMoveWithTheirPartition(t *testing.T) {
	f, chains := withModules(t, client.Partitions(2))
	f.Produce(f.client, nodetest.Numbers(1, 60)...)
	for _, name := range []string{"last-aggregate", "inner-aggregate"} {
		chain := chains[name]
		var mu sync.Mutex
		var got [2][]string
		count := func() int {
			mu.Lock()
			defer mu.Unlock()
			return len(got[0]) + len(got[1])
		}
		var members sync.WaitGroup
		join := func() (leave func()) {
			ctx, leave := context.WithCancel(f.Ctx)
			consumer := f.Consumer(f.client, client.Group(name), chain, client.StopAtEnd())
			members.Go(func() {
				for record, err := range consumer.Records(ctx) {
					if err == nil {
						mu.Lock()
						got[record.Partition] = append(got[record.Partition], string(record.Value))
						mu.Unlock()
						time.Sleep(2 * time.Millisecond) // so that partitions move in mid-response
					}
				}
				if err := consumer.Close(); err != nil {
					t.Error(err)
				}
			})
			return leave
		}
		leave := join()
		for _, outputs := range []int{4, 25} {
			f.Until("some are read", func() bool { return count() >= outputs })
			next := join()
			f.Until("more are read", func() bool { return count() >= outputs+10 })
			leave()
			leave = next
		}
		members.Wait()
		leave()
		for partition := range got {
			if want, err := f.Read(f.client, chain, client.OnlyPartitions(partition)); err != nil || !slices.Equal(got[partition], want) {
				t.Errorf("%s: partition %d gave %v, want %v (%v)", name, partition, got[partition], want, err)
			}
		}
	}
}
