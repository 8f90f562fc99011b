package spu_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/transform/wasmtest"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// checkLookbacks tries look-backs from positions all over the log, against what it holds.
func checkLookbacks(t *testing.T, f fixture, random *rand.Rand) {
	stored := readAll(f.Guard, f.client)
	for range 40 {
		position := stored[random.IntN(len(stored))].Offset
		bounds := &leatv1.Lookback{
			Last:  []int64{0, 1, 2, random.Int64N(60), 1 << 62}[random.IntN(5)],
			AgeMs: []int64{0, 0, 1, (150 * time.Minute).Milliseconds(), 1 << 62}[random.IntN(5)],
		}
		past := slices.DeleteFunc(slices.Clone(stored), func(r client.Record) bool { return r.Offset >= position || r.Value == nil })
		if last := bounds.GetLast(); last > 0 {
			past = past[max(int64(len(past))-last, 0):]
		}
		want := []string{"start"}
		for _, r := range past {
			if bounds.GetAgeMs() == 0 || time.Since(r.Time).Milliseconds() <= bounds.GetAgeMs() {
				want = append(want, fmt.Sprint("past ", r.Offset))
			}
		}
		step := scripted("stateless", 0)
		step.Lookback = bounds
		if got := f.follow(t, step, position, position+1, 1<<20); got.Error != "" || !slices.Equal(got.Lines, want) {
			t.Fatalf("%v from %d: got %v, want %q", bounds, position, got, want)
		}
	}
}

func TestLookBackShowsTheRecordsBeforeThePosition(t *testing.T) {
	f, random := startScript(t, &script{}), rand.New(rand.NewPCG(7, 0))
	var records []client.Record
	for i := range 300 {
		record := set(strconv.Itoa(random.IntN(100)), "v")
		if random.IntN(4) == 0 || i/50 == 3 {
			record.Value = nil
		}
		record.Time = time.Now().Add(-time.Duration(1+random.IntN(3)+(300-i)/200*3) * time.Hour)
		records = append(records, record)
	}
	write(f.Guard, f.client, records...)
	checkLookbacks(t, f, random)

	_, err := f.data.Truncate(f.Ctx, &leatv1.TruncateRequest{Route: f.route, Starts: map[int32]int64{0: 41}})
	f.Must(err)
	checkLookbacks(t, f, random)

	f.Must(f.client.Admin().AlterTopic(f.Ctx, nodetest.Topic, client.Compact(), hastily))
	f.Until("the log is compacted", func() bool { return len(readAll(f.Guard, f.client)) < 100 })
	f.Until("its tombstones are gone", func() bool {
		return !slices.ContainsFunc(readAll(f.Guard, f.client), func(r client.Record) bool { return r.Value == nil })
	})
	checkLookbacks(t, f, random)
}

func TestLookBackGoesOnOverManyReads(t *testing.T) {
	f := startScript(t, &script{})
	for range 4 {
		f.append(batch.None, wholeRead, "a")
	}
	step := scripted("plain", 1)
	step.Lookback = &leatv1.Lookback{Last: 6}
	got := f.follow(t, step, 7, 8, 1)
	f.Want("start", "past 1", "past 2", "past 3", "past 4", "past 5", "past 6")(got.Lines, nil)

	step.Lookback.Last = -1
	_, err := f.consume(&leatv1.ConsumeRequest{Chain: []*leatv1.Step{step}}).Recv()
	wantError(t, wire.FromStatus(f.Ctx, err), client.ErrInvalid, "look-back")
}

func TestAResumedStreamLooksBackFromItsPosition(t *testing.T) {
	f := start(t)
	f.Produce(f.client, "a", "b")
	dedup := client.Step{Module: "dedup", WASM: wasmtest.Dedup(), Lookback: client.Lookback{Last: 100}}
	consumer := f.Consumer(f.client, client.FromOffset(2), client.Chain(dedup))
	f.Produce(f.client, "a", "c")
	f.Want("c")(f.Take(consumer, 1))
	f.Stop()
	f.Resume()
	f.Produce(f.client, "c", "b", "d", "d", "e")
	f.Want("d", "e")(f.Take(consumer, 2))
}
