package spu_test

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/transform"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// wholeRead is a value that fills a read of the log.
var wholeRead = strings.Repeat("x", 300<<10)

func (f fixture) append(compression batch.Compression, values ...string) {
	_, err := f.send(newBatch(batch.Anonymous(), compression, values...))()
	f.Must(err)
}

func TestAStatelessChainGivesWhatOneInstanceWould(t *testing.T) {
	s := &script{}
	f, random := startScript(t, s), rand.New(rand.NewPCG(5, 0))
	var values []string
	for range 12 {
		var some []string
		for range 1 + random.IntN(150) {
			some = append(some, []string{"bad", "ok", "ok", "ok"}[random.IntN(4)]+wholeRead[:random.IntN(6000)])
		}
		f.append(batch.Compression(random.IntN(2))*batch.LZ4, some...)
		values = append(values, some...)
	}
	trap := int64(len(values))
	f.append(batch.None, "trap")
	f.append(batch.None, wholeRead)
	f.append(batch.None, wholeRead)

	for _, window := range []int64{20 << 10, 700 << 10, 1 << 30} {
		from, times := random.Int64N(100), random.IntN(4)
		var want transcript
		for offset := from; offset < trap; offset++ {
			if strings.HasPrefix(values[offset], "bad") {
				want.Failures = append(want.Failures, offset)
			} else {
				want.Outputs = append(want.Outputs, slices.Repeat([]int64{offset}, times)...)
			}
		}
		for _, name := range []string{"plain", "stateless"} {
			got := f.follow(t, scripted(name, times), from, trap+3, window)
			if !strings.Contains(got.Error, "trapped") || got.Lines[len(got.Lines)-1] != "last words" {
				t.Errorf("%s ended with %q after %q", name, got.Error, got.Lines)
			}
			if !slices.Equal(got.Outputs, want.Outputs) || !slices.Equal(got.Failures, want.Failures) {
				t.Errorf("%s, with a window of %d: got %v, want %v", name, window, got, want)
			}
		}
	}
	f.Until("the instances are closed", func() bool { return s.open.Load() == 0 })
}

func TestOnePartitionsBatchesRunAtTheSameTime(t *testing.T) {
	if runtime.GOMAXPROCS(0) == 1 {
		t.Skip("there is one core")
	}
	secondSeen := make(chan struct{})
	second := sync.OnceFunc(func() { close(secondSeen) })
	defer second()
	f := startScript(t, &script{before: func(r *transform.Record) {
		if r.Offset == 0 {
			<-secondSeen
		}
		second()
	}})
	f.append(batch.None, wholeRead)
	f.append(batch.None, wholeRead)
	got := f.follow(t, scripted("stateless", 1), 0, 2, 1<<30)
	if diff := cmp.Diff(transcript{Outputs: []int64{0, 1}, Lines: []string{"start"}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestPartitionsShareAStatelessChainsInstances(t *testing.T) {
	const partitions = 40
	s := &script{}
	f := startScript(t, s, client.Partitions(partitions))
	f.Produce(f.client, slices.Repeat([]string{"a"}, partitions)...)
	consumer := f.Consumer(f.client, client.FromBeginning(), client.Transform("stateless", map[string]string{"times": "1"}))
	f.Want(slices.Repeat([]string{"a"}, partitions)...)(f.Take(consumer, partitions))
	if opened := s.opened.Load(); opened > 4 {
		t.Errorf("%d instances were started", opened)
	}
}

func TestAPartitionWithoutCreditHoldsNoInstance(t *testing.T) {
	const stalled = 10
	s := &script{}
	f := startScript(t, s, client.Partitions(2))
	for range 20 {
		f.append(batch.None, wholeRead)
	}
	request := &leatv1.ConsumeRequest{Chain: []*leatv1.Step{scripted("stateless", 8)}}
	for id := range uint32(stalled) {
		request.Subscribe = append(request.Subscribe, &leatv1.Subscription{Id: id, CreditBytes: 1})
	}
	request.Subscribe = append(request.Subscribe, &leatv1.Subscription{Id: stalled, Partition: 1, CreditBytes: 1})
	stream := f.consume(request)
	for range 1 + stalled {
		f.receive(stream)
	}
	f.produceTo(1, "a")
	if response := f.receive(stream); response.GetSubscription() != stalled || s.seen.Load() != stalled+1 {
		t.Errorf("subscription %d was answered, after %d records", response.GetSubscription(), s.seen.Load())
	}
}

func TestAModuleThatCannotStartIsHeard(t *testing.T) {
	f := startScript(t, &script{})
	lines := make(chan string, 10)
	_, err := f.client.Consumer(f.Ctx, nodetest.Topic, client.Transform("plain", nil),
		client.OnModuleLog(func(module, line string) { lines <- module + ": " + line }))
	wantError(t, err, client.ErrTransformFailed, "could not start")
	if len(lines) != 1 || <-lines != "plain: start" {
		t.Error("its line did not come before the error")
	}
}

func TestAModulesLinesComeOnceAndAreBounded(t *testing.T) {
	f := startScript(t, &script{})
	f.append(batch.None, "say one", "bad", "say \xff", "trap")
	f.append(batch.None, slices.Repeat([]string{"say " + wholeRead[:1000]}, 200)...)
	for _, name := range []string{"plain", "stateless"} {
		got := f.follow(t, scripted(name, 0), 0, 4, 1)
		if diff := cmp.Diff([]string{"start", "say one", "say \uFFFD", "last words"}, got.Lines); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
		lines := f.follow(t, scripted(name, 0), 4, 204, 1).Lines
		if len(lines) < 50 || len(lines) == 201 || !strings.Contains(strings.Join(lines, ""), "lines dropped") {
			t.Errorf("%s: got %d lines of a flood", name, len(lines))
		}
	}
}
