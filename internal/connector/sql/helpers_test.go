package sql_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/connector/connectortest"
	"github.com/leatstream/leat/internal/transform/builtin/sqlop"
	"github.com/leatstream/leat/leattest"
)

// A bed is a cluster and a database, of either kind.
type bed struct {
	*testing.T
	client  *client.Client
	options connectortest.Options
	url     string
	// query returns each row's values as text, joined by |.
	query func(ctx context.Context, statement string) ([]string, error)
}

func newBed(t *testing.T) bed { return bed{T: t, client: leattest.Start(t).Client()} }

// topic is the test's own, and names its connector too.
func (b bed) topic() string {
	return strings.ToLower(strings.NewReplacer("/", "-", "_", "-").Replace(b.Name()))
}

func (b bed) rows(statement string) []string {
	b.Helper()
	rows, err := b.query(b.Context(), statement)
	if err != nil {
		b.Fatalf("%s: %v", statement, err)
	}
	return rows
}

func (b bed) expect(statement string, want ...string) {
	b.Helper()
	if got := b.rows(statement); !slices.Equal(got, want) {
		b.Errorf("%s gave\n%q, want\n%q", statement, got, want)
	}
}

func (b bed) produce(records ...string) { connectortest.Produce(b, b.client, b.topic(), records...) }

// start runs a sink, with more settings if they are given.
func (b bed) start(onError string, settings ...string) *connectortest.Run {
	b.Helper()
	return b.options.Start(b, b.client, fmt.Sprintf(
		"meta: {name: %s, type: sql-sink, topic: %[1]s, on-error: %q}\nsql: {url: %q, backoff-min: 5ms, backoff-max: 20ms, %s}",
		b.topic(), onError, b.url, strings.Join(settings, ", ")))
}

// drain has a sink get past all the records, and returns the dead letters that it made.
func (b bed) drain(records []string, settings ...string) []string {
	b.Helper()
	b.produce(records...)
	run := b.start("dead-letter:"+b.topic()+"-dead", settings...)
	run.Await(func(s connectortest.Status) bool { return s.Records+s.Skipped >= int64(len(records)) || s.Failures > 0 })
	if err := run.Stop(); err != nil || run.Status().Failures > 0 {
		b.Fatalf("the sink ended with %v and %+v", err, run.Status())
	}
	return connectortest.Values(b, b.client, b.topic()+"-dead", connectortest.All)
}

// sift expects that of good and bad records, taken in turn, just the bad are refused.
func (b bed) sift(good, bad []string, settings ...string) {
	b.Helper()
	var records []string
	for i := range max(len(good), len(bad)) {
		records = slices.Concat(records, good[min(i, len(good)):min(i+1, len(good))], bad[min(i, len(bad)):min(i+1, len(bad))])
	}
	if refused := b.drain(records, settings...); !slices.Equal(refused, bad) {
		b.Errorf("refused\n%s\nwant\n%s", strings.Join(refused, "\n"), strings.Join(bad, "\n"))
	}
}

func awaitError(run *connectortest.Run, text string) {
	run.Await(func(s connectortest.Status) bool {
		return s.State == client.TaskRetrying && strings.Contains(s.LastError, text)
	})
}

func value(column string, kind sqlop.Type, raw any) sqlop.Value {
	return sqlop.Value{Column: column, Type: kind, Raw: fmt.Sprint(raw), Null: raw == nil}
}

func id(number int) sqlop.Value { return value("id", sqlop.Int, number) }

func text(column string, raw any) sqlop.Value { return value(column, sqlop.Text, raw) }

func insert(table string, values ...sqlop.Value) string { return upsert(table, "", values...) }

func upsert(table, unique string, values ...sqlop.Value) string {
	operation := sqlop.Operation{Table: table, Values: values}
	if unique != "" {
		operation.Unique = []string{unique}
	}
	record, _ := operation.Append(nil, 1<<30)
	return string(record)
}
