package connector_test

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/connector"
	"github.com/leatstream/leat/internal/connector/connectortest"
	"github.com/leatstream/leat/leattest"
)

// oneByOne is a sink that notes each value which take accepts. Read got once it has stopped.
func oneByOne(got *[]string, take func(value string) error) sinkFunc {
	return func(ctx context.Context, _ *connector.Env, in connector.Inlet) error {
		for {
			records, err := in.Next(ctx)
			if err != nil {
				return err
			}
			for _, record := range records {
				if err = take(string(record.Value)); err == nil {
					*got = append(*got, string(record.Value))
					in.Confirm(1)
				} else if errors.Is(err, errNever) {
					err = in.Refuse(ctx, err)
				}
				if err != nil {
					return err
				}
			}
		}
	}
}

var errNever = errors.New("it will never do")

func takeAll(string) error { return nil }

func refusing(bad string) func(string) error {
	return func(value string) error {
		if value == bad {
			return errNever
		}
		return nil
	}
}

func stopAfter(t *testing.T, run *connectortest.Run, count int) {
	t.Helper()
	run.AwaitRecords(count)
	if err := run.Stop(); err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, got, want []string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got %d values %.200q, want %d %.200q", len(got), strings.Join(got, " "), len(want), strings.Join(want, " "))
	}
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got the error %v, want one with %q", err, want)
	}
}

func TestSinkGoesOnFromTheFirstUnconfirmedRecord(t *testing.T) {
	t.Parallel()
	cluster := leattest.Start(t)
	connectortest.Produce(t, cluster.Client(), "t", numbers(0, 20_000)...)
	var got []string
	failed := false
	run := start(t, cluster, oneByOne(&got, func(value string) error {
		if value == "777" && !failed {
			failed = true
			return errors.New("the target is down")
		}
		return refusing("12345")(value)
	}), "")
	expectError(t, run.Wait(), "offset 12345 of partition 0: it will never do")
	if status := run.Status(); status.State != client.TaskFailed || status.Failures < 1 {
		t.Errorf("got %+v", status)
	}

	run = start(t, cluster, oneByOne(&got, refusing("12345")), "on-error: dead-letter:dead")
	stopAfter(t, run, 20_000-12346)
	expect(t, got, append(numbers(0, 12345), numbers(12346, 20_000)...))
	expect(t, connectortest.Values(t, cluster.Client(), "dead", connectortest.All), []string{"12345"})
}

func TestSinkThatConfirmsOnlyAtTheEnd(t *testing.T) {
	t.Parallel()
	cluster := leattest.Start(t)
	big := slices.Repeat([]string{strings.Repeat("x", 1<<20)}, 20) // more than is kept for a retry
	connectortest.Produce(t, cluster.Client(), "t", big...)
	attempts, holding := 0, make(chan struct{})
	run := start(t, cluster, sinkFunc(func(ctx context.Context, _ *connector.Env, in connector.Inlet) error {
		attempts++
		for held := 0; ; {
			records, err := in.Next(ctx)
			if errors.Is(err, io.EOF) {
				in.Confirm(held)
			}
			if held += len(records); err != nil {
				return err
			} else if held == len(big) && attempts == 1 {
				return errors.New("it crashed")
			} else if held == len(big) {
				close(holding)
			}
		}
	}), "")
	<-holding
	if err := run.Stop(); err != nil || run.Status().Records != int64(len(big)) {
		t.Fatalf("got %v and %+v", err, run.Status())
	}

	connectortest.Produce(t, cluster.Client(), "t", "new")
	var got []string
	stopAfter(t, start(t, cluster, oneByOne(&got, takeAll), ""), 1)
	expect(t, got, []string{"new"})
}

func TestSinkReadsPartitionsThatAreAddedAndGetsTombstones(t *testing.T) {
	t.Parallel()
	cluster := leattest.Start(t)
	connectortest.ProduceRecords(t, cluster.Client(), "t", client.Record{Key: []byte("gone")})
	var got []string
	run := start(t, cluster, oneByOne(&got, takeAll), "")
	run.AwaitRecords(1)
	if err := cluster.Client().Admin().AddPartitions(t.Context(), "t", 2); err != nil {
		t.Fatal(err)
	}
	connectortest.Produce(t, cluster.Client(), "t", numbers(0, 9)...)
	stopAfter(t, run, 10)
	slices.Sort(got)
	expect(t, got, append([]string{""}, numbers(0, 9)...))
}

func TestSinkStoresNoPositionInsideAnArrayMapsOutputs(t *testing.T) {
	t.Parallel()
	cluster := leattest.Start(t)
	connectortest.Produce(t, cluster.Client(), "t", "[0,1]", "[2,3,4]", "no array", "[5]")
	const chain = "transforms: [uses: array-map-json]\n"
	var got []string
	expectError(t, start(t, cluster, oneByOne(&got, refusing("3")), chain).Wait(), "offset 1 of partition 0")
	expectError(t, start(t, cluster, oneByOne(&got, takeAll), chain).Wait(), "array-map-json refused the record at offset 2 of partition 0")
	run := start(t, cluster, oneByOne(&got, takeAll), chain+"on-error: skip")
	stopAfter(t, run, 1)
	expect(t, got, []string{"0", "1", "2", "2", "3", "4", "5"})
	if skipped := run.Status().Skipped; skipped != 1 {
		t.Errorf("%d were skipped", skipped)
	}
}

func TestSinkShowsItsLagAndFollowsItsConsumerSection(t *testing.T) {
	t.Parallel()
	cluster := leattest.Start(t)
	connectortest.Produce(t, cluster.Client(), "t", numbers(0, 10)...)
	run := start(t, cluster, oneByOne(new([]string), func(string) error { return errors.New("it is down") }),
		"consumer: {id: mine, partition: 0, offset: {start: {absolute: 3}}}")
	run.Await(func(s connectortest.Status) bool { return s.Lag == 7 && s.LastError == "it is down" })
	positions, err := cluster.Client().Admin().Consumers(t.Context())
	if err != nil || len(positions) != 1 || positions[0].Name != "mine" || positions[0].Offset != 3 {
		t.Errorf("got %v and %+v", err, positions)
	}
}
