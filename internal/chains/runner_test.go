package chains_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/chains"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/testcluster"
	"github.com/leatstream/leat/internal/transform/wasmtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// elements is stateless, and refuses a value that is not a JSON array.
var elements = client.Step{Module: "array-map-json"}

func records(values ...string) (records []client.Record) {
	for i, value := range values {
		records = append(records, client.Record{Value: []byte(value), Offset: int64(i)})
	}
	return records
}

// run opens a runner, gives it the values, and closes it.
func run(t *testing.T, options chains.Options, steps []client.Step, values ...string) (outputs []string, done int, err error) {
	options.Engine = testcluster.Engine()
	runner, err := chains.Open(t.Context(), steps, options)
	if err != nil {
		return nil, 0, err
	}
	done, err = runner.Run(t.Context(), records(values...), func(output *client.Record) error {
		outputs = append(outputs, string(output.Value))
		return nil
	})
	return outputs, done, errors.Join(err, runner.Close(t.Context()))
}

func TestOutputsAndSkipsKeepTheirOrderOverManyJobs(t *testing.T) {
	var values, want []string
	var bad []int64
	for i := range 20_000 {
		if i%997 == 500 {
			values, bad = append(values, "bad"), append(bad, int64(i))
		} else {
			values, want = append(values, fmt.Sprintf("[%d,%[1]d]", i)), append(want, strconv.Itoa(i), strconv.Itoa(i))
		}
	}
	for _, steps := range [][]client.Step{{elements}, {elements, {Module: "stateful", WASM: wasmtest.KeepAll()}}} {
		var skipped []int64
		options := chains.Options{OnError: chains.OnError{Skip: true}, Skipped: func(e *client.RecordError) { skipped = append(skipped, e.Offset) }}
		outputs, done, err := run(t, options, steps, values...)
		if err != nil || done != len(values) || !slices.Equal(outputs, want) || !slices.Equal(skipped, bad) {
			t.Errorf("got %d outputs of %d records, skipped %v: %v", len(outputs), done, skipped, err)
		}

		outputs, done, err = run(t, chains.Options{}, steps, values...)
		failure, _ := errors.AsType[*client.RecordError](err)
		if failure == nil || failure.Offset != 500 || done != 500 || !slices.Equal(outputs, want[:1000]) {
			t.Errorf("got %d outputs of %d records: %v", len(outputs), done, err)
		}
	}
}

func TestATrapEndsTheRunWhateverThePolicy(t *testing.T) {
	outputs, done, err := run(t, chains.Options{OnError: chains.OnError{Skip: true}}, []client.Step{{Module: "trap", WASM: wasmtest.Trap()}}, "a", wasmtest.Trigger, "b")
	nodetest.WantError(t, err, client.ErrTransformFailed, `"trap"`, "offset 1 of the input")
	if done != 1 || !slices.Equal(outputs, []string{"a"}) {
		t.Errorf("got %q of %d records", outputs, done)
	}
}

func TestDeadLettersAreAcknowledgedOrTheRunnerFails(t *testing.T) {
	t.Parallel()
	r := nodetest.Start(t)
	c := r.CreateTopic(client.MaxRecordSize(1000))
	options := chains.Options{Client: c, Topic: "written", OnError: chains.OnError{DeadLetter: nodetest.Topic}}
	outputs, done, err := run(t, options, []client.Step{elements}, "bad", "[1]", strings.Repeat("large", 200), "[2]")
	nodetest.WantError(t, err, client.ErrTransformFailed, "offset 2", "dead letter could not be written")
	if done != 2 || !slices.Equal(outputs, []string{"1"}) {
		t.Errorf("got %q of %d records", outputs, done)
	}
	r.Want("bad")(r.Read(c))

	options.Engine = testcluster.Engine()
	runner, err := chains.Open(r.Ctx, []client.Step{elements}, options)
	r.Must(err)
	_, release := r.HoldSyncs()
	defer release()
	_, err = runner.Run(r.Ctx, records("bad"), nil)
	r.Must(err)
	ended, end := context.WithCancel(r.Ctx)
	end()
	nodetest.WantError(t, runner.Flush(ended), context.Canceled, "dead letters could not be written")
	nodetest.WantError(t, runner.Close(ended), context.Canceled, "dead letters could not be written")
}

func TestLookbackShowsTheNewestOfEachPartition(t *testing.T) {
	t.Parallel()
	r := nodetest.Start(t)
	c := r.CreateTopic(client.Partitions(2))
	for partition, values := range [][]string{{"old", "a", "b"}, {"old too", "c"}} {
		p := r.Producer(c, client.ToPartition(partition))
		for _, record := range records(values...) {
			if record.Offset == 0 {
				record.Time = time.Now().Add(-24 * time.Hour)
			}
			r.Must(p.Send(r.Ctx, record))
		}
		r.Must(p.Close(r.Ctx))
	}
	all := []string{"old", "a", "b", "old too", "c"}
	for lookback, unseen := range map[client.Lookback][]string{
		{}:                        all,
		{Last: 2}:                 {"old"},
		{Age: time.Hour}:          {"old", "old too"},
		{Last: 1, Age: time.Hour}: {"old", "a", "old too"},
		{Last: 9, Age: time.Hour}: {"old", "old too"},
	} {
		outputs, _, err := run(t, chains.Options{Client: c, Topic: nodetest.Topic}, []client.Step{{Module: "dedup", WASM: wasmtest.Dedup(), Lookback: lookback}}, all...)
		r.Want(unseen...)(outputs, err)
	}
}

func TestLookbackCountsOnlyRecordsWithValues(t *testing.T) {
	t.Parallel()
	r := nodetest.Start(t)
	c := r.CreateTopic(client.Partitions(2)) // the second stays empty
	p := r.Producer(c, client.ToPartition(0))
	for _, record := range records(strings.Split("-a--bcd-----e---", "")...) {
		if record.Key = []byte("k"); string(record.Value) == "-" {
			record.Value = nil
		}
		r.Must(p.Send(r.Ctx, record))
	}
	r.Must(p.Close(r.Ctx))
	for last, want := range map[int64]string{1: "e", 2: "de", 3: "cde", 5: "abcde", 6: "abcde", math.MaxInt64: "abcde"} {
		var got []byte
		for record, err := range chains.TopicPast(c, nodetest.Topic)(r.Ctx, client.Lookback{Last: last}) {
			r.Must(err)
			got = append(got, record.Value...)
		}
		if string(got) != want {
			t.Errorf("the last %d are %q, want %q", last, got, want)
		}
	}
}
