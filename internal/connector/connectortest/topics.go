package connectortest

import (
	"context"
	"errors"
	"testing"

	"github.com/leatstream/leat/client"
)

// Produce stores values in a topic, which it creates if need be.
func Produce(t testing.TB, c *client.Client, topic string, values ...string) {
	t.Helper()
	records := make([]client.Record, len(values))
	for i, value := range values {
		records[i].Value = []byte(value)
	}
	ProduceRecords(t, c, topic, records...)
}

// ProduceRecords is Produce for whole records.
func ProduceRecords(t testing.TB, c *client.Client, topic string, records ...client.Record) {
	t.Helper()
	if err := c.Admin().CreateTopic(t.Context(), topic); err != nil && !errors.Is(err, client.ErrTopicExists) {
		t.Fatal(err)
	}
	producer, err := c.Producer(t.Context(), topic)
	for i := 0; err == nil && i < len(records); i++ {
		err = producer.Send(t.Context(), records[i])
	}
	if err == nil {
		err = producer.Close(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
}

// All has Records and Values return what a topic holds now.
const All = -1

// Records waits for a topic's first count records.
func Records(t testing.TB, c *client.Client, topic string, count int) (records []client.Record) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	options := []client.ConsumerOption{client.FromBeginning()}
	if count <= 0 {
		options = append(options, client.StopAtEnd())
	}
	consumer, err := c.Consumer(ctx, topic, options...)
	if err != nil {
		t.Fatal(err)
	}
	defer consumer.Close()
	for record, err := range consumer.Records(ctx) {
		if err != nil {
			t.Fatalf("after %d records of topic %q: %v", len(records), topic, err)
		}
		if records = append(records, record); len(records) == count {
			break
		}
	}
	return records
}

// Values is Records for only their values.
func Values(t testing.TB, c *client.Client, topic string, count int) (values []string) {
	t.Helper()
	for _, record := range Records(t, c, topic, count) {
		values = append(values, string(record.Value))
	}
	return values
}
