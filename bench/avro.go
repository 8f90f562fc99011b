package main

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/avro"
)

const (
	fastavroColumn = "fastavro"
	orderSubject   = "orders-value"
	// orderSchema is that of the order corpus.
	orderSchema = `{"type": "record", "name": "Order", "fields": [
		{"name": "id", "type": "long"},
		{"name": "user", "type": "string"},
		{"name": "status", "type": {"type": "enum", "name": "Status", "symbols": ["paid", "shipped", "pending", "refunded"]}},
		{"name": "items", "type": {"type": "array", "items": {"type": "record", "name": "Item", "fields": [
			{"name": "sku", "type": "string"}, {"name": "qty", "type": "int"}, {"name": "price", "type": "double"}]}}},
		{"name": "note", "type": ["null", "string"]}]}`
)

//go:embed avro_peer.py
var fastavroScript string

// avroRows lists the scenarios whose rows begin with avro/. A size is that of a record's JSON.
func (l *lab) avroRows() (all []scenario) {
	for _, size := range []recordSize{128, 1 << 10} {
		all = append(all, l.avroAndJSON(size), l.avroValidation(size))
	}
	return all
}

func avroRow(what string, size recordSize, more string) row {
	return row{name: fmt.Sprintf("avro/%s/%s%s", what, size, more), unit: recordsPerSecond}
}

// avroAndJSON turns lines of JSON into a bound topic's records, and those into the same lines again.
func (l *lab) avroAndJSON(size recordSize) scenario {
	leat := l.ratesOf(size, l.runBytes/32/int64(size), produceAsAvro, decodeAvro, consumeAsJSON)
	fastavro := func(ctx context.Context, _ string) ([]float64, error) {
		lines, _ := corpus(order).lines(size, min(corpusBytes, l.runBytes))
		var printed bytes.Buffer
		cmd := command(ctx, "python3", "-c", fastavroScript, orderSchema)
		cmd.Stdin, cmd.Stdout = bytes.NewReader(lines), &printed
		if err := runCommand(cmd); err != nil {
			return nil, fmt.Errorf("python3 with fastavro is needed: %w", err)
		}
		var rates struct{ Encode, Decode float64 }
		err := json.Unmarshal(printed.Bytes(), &rates)
		return []float64{rates.Encode, rates.Decode, rates.Decode}, err
	}
	return scenario{
		rows:   []row{avroRow("encode", size, "/cli"), avroRow("decode", size, ""), avroRow("decode", size, "/cli")},
		trials: []trial{{leatColumn, leat}, {fastavroColumn, fastavro}},
	}
}

// avroOrders binds the topic to the orders' subject, and returns them as Confluent-framed Avro.
func (t *trip) avroOrders(ctx context.Context) (series, error) {
	admin := t.node.Client.Admin()
	version, err := admin.RegisterSchema(ctx, orderSubject, orderSchema)
	if err != nil {
		return series{}, err
	}
	schema, err := avro.Parse(orderSchema)
	if err != nil {
		return series{}, err
	}
	encoder := avro.NewEncoder(schema, avro.Plain)
	encoded := t.orders.as(func(to, order []byte) []byte {
		to, failure := encoder.AppendDatum(avro.AppendConfluent(to, int32(version.ID)), order)
		err = cmp.Or(err, failure)
		return to
	})
	return encoded, cmp.Or(err, admin.AlterTopic(ctx, topicName, client.BindSchema(orderSubject)))
}

func produceAsAvro(ctx context.Context, t *trip) (time.Duration, error) {
	encoded, err := t.avroOrders(ctx)
	if err != nil {
		return 0, err
	}
	return t.pipeIn(ctx, t.orders.text(appendLine), encoded, "--avro")
}

func consumeAsJSON(ctx context.Context, t *trip) (time.Duration, error) {
	encoded, err := t.avroOrders(ctx)
	if err != nil {
		return 0, err
	}
	want := t.orders.expect(appendLine)
	return t.timeOut(ctx, encoded, want, func() error { return t.pipeOut(ctx, want, "--avro") })
}

func decodeAvro(ctx context.Context, t *trip) (time.Duration, error) {
	encoded, err := t.avroOrders(ctx)
	if err != nil {
		return 0, err
	}
	return t.timeTask(ctx, task{builtin: "avro-decode"}, encoded, t.orders.expect(appendLine))
}

func encodeAvro(ctx context.Context, t *trip) (time.Duration, error) {
	encoded, err := t.avroOrders(ctx)
	if err = cmp.Or(err, t.unbind(ctx)); err != nil {
		return 0, err
	}
	encode := task{builtin: "avro-encode", params: map[string]string{"writer-schema": orderSubject}}
	return t.timeTask(ctx, encode, t.orders, encoded.expect(appendLine))
}

func (t *trip) unbind(ctx context.Context) error {
	return t.node.Client.Admin().AlterTopic(ctx, topicName, client.BindSchema(""))
}

// avroValidation has the Go client write the same Avro values to a bound topic and to a free one.
func (l *lab) avroValidation(size recordSize) scenario {
	produce := func(bound bool) trialFunc {
		return l.ratesOf(size, l.runBytes/6/int64(size), func(ctx context.Context, t *trip) (time.Duration, error) {
			encoded, err := t.avroOrders(ctx)
			if err == nil && !bound {
				err = t.unbind(ctx)
			}
			if err != nil {
				return 0, err
			}
			return t.timeIn(ctx, encoded, func() error { return encoded.produce(ctx, t.node) })
		})
	}
	r := avroRow("validate", size, "")
	r.baseline = "unbound topic"
	return scenario{rows: []row{r}, trials: []trial{{leatColumn, produce(true)}, {baselineColumn, produce(false)}}}
}
