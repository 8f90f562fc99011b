package cli_test

import (
	"strings"
	"testing"

	"github.com/leatstream/leat/client"
)

// These set the commands beside the Go client, on the same records and server.

const (
	speedRecords    = 4_000_000
	speedRecordSize = 128
)

func speedValue() string { return strings.Repeat("x", speedRecordSize) }

func reportRate(b *testing.B) {
	b.ReportMetric(float64(b.N)*speedRecords/b.Elapsed().Seconds(), "rec/s")
}

func BenchmarkProduce(b *testing.B) {
	b.Run("command", func(b *testing.B) {
		s := newShellWithTopic(b)
		file := s.file(strings.Repeat(speedValue()+"\n", speedRecords))
		for b.Loop() {
			s.run("produce", "t", "-f", file)
		}
		reportRate(b)
	})
	b.Run("client", func(b *testing.B) {
		c := connect(b, newShellWithTopic(b).node().Addr)
		for b.Loop() {
			produceWithClient(b, c)
		}
		reportRate(b)
	})
}

func produceWithClient(b *testing.B, c *client.Client) {
	ctx, record := b.Context(), client.Record{Value: []byte(speedValue())}
	producer, err := c.Producer(ctx, "t")
	for i := 0; i < speedRecords && err == nil; i++ {
		err = producer.Send(ctx, record)
	}
	check(b, err)
	check(b, producer.Close(ctx))
}

func BenchmarkConsume(b *testing.B) {
	b.Run("command", func(b *testing.B) {
		s := newShellWithTopic(b)
		produceWithClient(b, connect(b, s.node().Addr))
		for b.Loop() {
			consumer := s.command("consume", "t", "-Bd")
			consumer.Stdout = nil // the null device
			consumer.start().wantExit(0)
		}
		reportRate(b)
	})
	b.Run("client", func(b *testing.B) {
		c := connect(b, newShellWithTopic(b).node().Addr)
		produceWithClient(b, c)
		for b.Loop() {
			consumer, err := c.Consumer(b.Context(), "t", client.FromBeginning(), client.StopAtEnd())
			check(b, err)
			for _, err := range consumer.Records(b.Context()) {
				if err != nil {
					b.Fatal(err)
				}
			}
			consumer.Close()
		}
		reportRate(b)
	})
}
