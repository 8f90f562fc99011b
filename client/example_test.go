package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/leattest"
)

// connect stands in for client.Connect(ctx), with a cluster of the example's own.
func connect(ctx context.Context) (c *client.Client, stop func()) {
	cluster, err := leattest.New(ctx)
	check(err)
	return cluster.Client(), func() { check(cluster.Close()) }
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example() {
	ctx := context.Background()
	c, stop := connect(ctx)
	defer stop()
	check(c.Admin().CreateTopic(ctx, "orders"))

	producer, err := c.Producer(ctx, "orders")
	check(err)
	for _, item := range []string{"tea", "scones", "jam"} {
		check(producer.Send(ctx, client.Record{Key: []byte("table-4"), Value: []byte(item)}))
	}
	check(producer.Close(ctx)) // nil: all are on disk

	consumer, err := c.Consumer(ctx, "orders", client.FromEnd(2), client.StopAtEnd())
	check(err)
	defer consumer.Close()
	for record, err := range consumer.Records(ctx) {
		check(err)
		fmt.Printf("%d %s %s\n", record.Offset, record.Key, record.Value)
	}
	// Output:
	// 1 table-4 scones
	// 2 table-4 jam
}

func ExampleProducer_Submit() {
	ctx := context.Background()
	c, stop := connect(ctx)
	defer stop()
	check(c.Admin().CreateTopic(ctx, "payments", client.Partitions(4)))
	producer, err := c.Producer(ctx, "payments", client.Compress(client.Zstd))
	check(err)
	defer producer.Close(ctx)

	receipt, err := producer.Submit(ctx, client.Record{Key: []byte("account-7"), Value: []byte("12.50")})
	check(err)
	switch offset, err := receipt.Wait(ctx); {
	case err == nil:
		fmt.Println("stored at offset", offset)
	case errors.Is(err, client.ErrOutcomeUnknown):
		fmt.Println("may be stored:", err)
	default:
		fmt.Println("not stored:", err)
	}
	// Output: stored at offset 0
}

func ExampleAdmin_CreateTopic() {
	ctx := context.Background()
	c, stop := connect(ctx)
	defer stop()

	for range 2 {
		err := c.Admin().CreateTopic(ctx, "clicks", client.Partitions(8))
		fmt.Println(errors.Is(err, client.ErrTopicExists))
	}
	// Output:
	// false
	// true
}
