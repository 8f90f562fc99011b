package connector_test

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/connector"
	"github.com/leatstream/leat/internal/connector/connectortest"
	"github.com/leatstream/leat/leattest"
)

// relay is a source of the values that arrive on a channel. It counts those that are stored.
func relay(values <-chan string, stored *atomic.Int64) sourceFunc {
	return func(ctx context.Context, env *connector.Env, out connector.Outlet) error {
		env.Working()
		for {
			select {
			case value, more := <-values:
				if !more {
					return nil
				}
				if err := errors.Join(out.Send(ctx, client.Record{Value: []byte(value)}), out.Flush(ctx, func() error { stored.Add(1); return nil })); err != nil {
					return err
				}
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
}

func just(values ...string) sourceFunc {
	ready := make(chan string, len(values))
	for _, value := range values {
		ready <- value
	}
	close(ready)
	return relay(ready, new(atomic.Int64))
}

func TestSourceWaitsForABrokerThatIsStopped(t *testing.T) {
	t.Parallel()
	cluster := leattest.Start(t)
	values, stored := make(chan string), new(atomic.Int64)
	run := start(t, cluster, relay(values, stored), "")
	values <- "0"
	run.Await(func(connectortest.Status) bool { return stored.Load() == 1 })
	cluster.Stop(1)
	for _, value := range numbers(1, 10) {
		values <- value
	}
	if status := run.AwaitState(client.TaskRetrying); stored.Load() != 1 || status.Lag == 0 || !strings.Contains(status.LastError, "cluster") {
		t.Fatalf("%d are confirmed, and the status is %+v", stored.Load(), status)
	}
	cluster.Restart(1)
	run.AwaitRecords(10)
	run.AwaitState(client.TaskRunning)
	expect(t, connectortest.Values(t, cluster.Client(), "t", connectortest.All), numbers(0, 10))
}

func TestSourceThatStopsHasAllThatItSentConfirmed(t *testing.T) {
	t.Parallel()
	cluster := leattest.Start(t)
	confirmed := 0
	run := start(t, cluster, sourceFunc(func(ctx context.Context, _ *connector.Env, out connector.Outlet) (err error) {
		for n := 1; err == nil; n++ {
			if err = out.Send(ctx, client.Record{Value: []byte(strconv.Itoa(n - 1))}); err == nil && n%100 == 0 {
				err = out.Flush(ctx, func() error { confirmed = n; return nil })
			}
		}
		return err
	}), "")
	stopAfter(t, run, 300)
	expect(t, connectortest.Values(t, cluster.Client(), "t", connectortest.All), numbers(0, confirmed))
}

func TestSourceFollowsOnError(t *testing.T) {
	t.Parallel()
	cluster := leattest.Start(t)
	if err := cluster.Client().Admin().CreateTopic(t.Context(), "t", client.MaxRecordSize(1024)); err != nil {
		t.Fatal(err)
	}
	const chain = "transforms: [{uses: jolt, with: {spec: [{operation: default, spec: {b: 2}}]}}]\n"
	large := `{"a":"` + strings.Repeat("x", 2000) + `"}`
	expectError(t, start(t, cluster, just("{}", "not JSON"), chain).Wait(), "refused the record at offset 1")
	expectError(t, start(t, cluster, just(large), "").Wait(), "the topic refused the record at offset 0")

	run := start(t, cluster, just("not JSON", large, `{"a":1}`), chain+"on-error: dead-letter:dead")
	if err := run.Wait(); err != nil || run.Status().Skipped != 2 {
		t.Fatalf("got %v and %+v", err, run.Status())
	}
	expect(t, connectortest.Values(t, cluster.Client(), "t", connectortest.All), []string{`{"b":2}`, `{"a":1,"b":2}`})
	if dead := connectortest.Values(t, cluster.Client(), "dead", connectortest.All); len(dead) != 2 {
		t.Errorf("got the dead letters %.50q", dead)
	}
}

func BenchmarkSource(b *testing.B) {
	cluster, value := leattest.Start(b), make([]byte, 128)
	b.ReportAllocs()
	b.ResetTimer()
	err := start(b, cluster, sourceFunc(func(ctx context.Context, _ *connector.Env, out connector.Outlet) (err error) {
		for n := 1; n <= b.N && err == nil; n++ {
			if err = out.Send(ctx, client.Record{Value: value}); err == nil && n%8192 == 0 {
				err = out.Flush(ctx, nil)
			}
		}
		return err
	}), "").Wait()
	if err != nil {
		b.Fatal(err)
	}
}
