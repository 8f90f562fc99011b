package main

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/avro"
	"github.com/leatstream/leat/internal/load"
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
	leat := func(ctx context.Context, dir string) ([]float64, error) {
		node, err := l.startLeat(ctx, dir, smallSynced)
		if err != nil {
			return nil, err
		}
		defer node.close()
		if _, err := bindToOrders(ctx, node); err != nil {
			return nil, err
		}
		return l.roundTrip(ctx, dir, node, size)
	}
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

func bindToOrders(ctx context.Context, node *leatNode) (id int32, err error) {
	admin := node.Client.Admin()
	version, err := admin.RegisterSchema(ctx, orderSubject, orderSchema)
	if err != nil {
		return 0, err
	}
	return int32(version.ID), admin.AlterTopic(ctx, topicName, client.BindSchema(orderSubject))
}

func (l *lab) roundTrip(ctx context.Context, dir string, node *leatNode, size recordSize) ([]float64, error) {
	lines, records := corpus(order).lines(size, min(corpusBytes, l.runBytes))
	copies := max(l.runBytes/32/corpusBytes, 1)
	lines = bytes.Repeat(lines, int(copies))
	var want digest
	_ = eachLine(lines, want.add) // which cannot fail
	if err := os.WriteFile(filepath.Join(dir, "input"), lines, 0o600); err != nil {
		return nil, err
	}
	if err := l.prepareToWrite(int64(len(lines))); err != nil {
		return nil, err
	}

	node.Chain = []client.Step{{Module: "avro-decode"}}
	r := &chainRun{node: node, flags: []string{"--avro"}, dir: dir, records: records * copies}
	_, elapsed, err := r.time(node.command(ctx, "produce", topicName))
	if err != nil {
		return nil, err
	}
	rates := []float64{float64(r.records) / elapsed.Seconds()}
	for _, read := range []func(context.Context) (digest, time.Duration, error){r.consumer, r.consumeCommand} {
		got, elapsed, err := read(ctx)
		if err != nil {
			return nil, err
		}
		if got != want {
			return nil, fmt.Errorf("the JSON that came out is %+v, and what went in was %+v", got, want)
		}
		rates = append(rates, float64(r.records)/elapsed.Seconds())
	}
	return rates, nil
}

// avroValidation has the Go client write the same Avro values to a bound topic and to a free one.
func (l *lab) avroValidation(size recordSize) scenario {
	produceTo := func(subject string) trialFunc {
		return l.withLeat(smallSynced, func(ctx context.Context, _ string, node *leatNode) (float64, error) {
			id, err := bindToOrders(ctx, node)
			if err != nil {
				return 0, err
			}
			if err := node.Client.Admin().AlterTopic(ctx, topicName, client.BindSchema(subject)); err != nil {
				return 0, err
			}
			values, err := l.avroOrders(id, size)
			if err != nil {
				return 0, err
			}
			return l.produceInRounds(ctx, node, values)
		})
	}
	r := avroRow("validate", size, "")
	r.baseline = "unbound topic"
	return scenario{rows: []row{r}, trials: []trial{{leatColumn, produceTo(orderSubject)}, {baselineColumn, produceTo("")}}}
}

func (l *lab) avroOrders(id int32, size recordSize) (values [][]byte, err error) {
	schema, err := avro.Parse(orderSchema)
	if err != nil {
		return nil, err
	}
	encoder := avro.NewEncoder(schema, avro.Plain)
	lines, _ := corpus(order).lines(size, min(corpusBytes, l.runBytes))
	err = eachLine(lines, func(line []byte) error {
		value, err := encoder.AppendDatum(avro.AppendConfluent(nil, id), line)
		values = append(values, value)
		return err
	})
	return values, err
}

// produceInRounds sends the values over and over for a brief run's time, and counts what is stored.
func (l *lab) produceInRounds(ctx context.Context, topic load.Topic, values [][]byte) (float64, error) {
	if err := l.prepareToWrite(l.runBytes / 8); err != nil {
		return 0, err
	}
	producer, err := topic.Producer(ctx)
	if err != nil {
		return 0, err
	}
	defer producer.Close()
	start, sent := time.Now(), int64(0)
	for ; time.Since(start) < l.briefly(); sent += int64(len(values)) {
		for _, value := range values {
			if err := producer.Send(ctx, nil, value); err != nil {
				return 0, err
			}
		}
	}
	if err := producer.Flush(ctx); err != nil {
		return 0, err
	}
	elapsed := time.Since(start)
	stored, err := topic.Stored(ctx)
	if err == nil && stored != sent {
		err = fmt.Errorf("%d records were sent, and %d are stored", sent, stored)
	}
	return float64(sent) / elapsed.Seconds(), err
}
