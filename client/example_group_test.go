package client_test

import (
	"context"
	"fmt"

	"github.com/leatstream/leat/client"
)

func order(ctx context.Context, c *client.Client, items ...string) {
	check(c.Admin().CreateTopic(ctx, "orders"))
	producer, err := c.Producer(ctx, "orders")
	check(err)
	for _, item := range items {
		check(producer.Send(ctx, client.Record{Value: []byte(item)}))
	}
	check(producer.Close(ctx))
}

func ExampleNamed() {
	ctx := context.Background()
	c, stop := connect(ctx)
	defer stop()
	order(ctx, c, "tea", "scones", "jam")

	for _, soldOut := range []string{"scones", ""} {
		consumer, err := c.Consumer(ctx, "orders", client.Named("kitchen"), client.StopAtEnd())
		check(err)
		for record, err := range consumer.Records(ctx) {
			check(err)
			if string(record.Value) == soldOut {
				fmt.Println("out of", soldOut)
				break // so this record is not finished
			}
			fmt.Printf("served %s\n", record.Value)
		}
		check(consumer.Close())
	}
	// Output:
	// served tea
	// out of scones
	// served scones
	// served jam
}

func ExampleGroup() {
	ctx := context.Background()
	c, stop := connect(ctx)
	defer stop()
	order(ctx, c, "tea", "scones")

	// Each process that runs this gets a share of the partitions.
	consumer, err := c.Consumer(ctx, "orders", client.Group("waiters"), client.StopAtEnd(),
		client.OnAssigned(func(partitions []int) { fmt.Println("assigned", partitions) }),
		client.OnRevoked(func(partitions []int) { fmt.Println("revoked", partitions) }))
	check(err)
	for record, err := range consumer.Records(ctx) {
		check(err)
		fmt.Printf("%s\n", record.Value)
	}
	check(consumer.Close())

	positions, err := c.Admin().Consumers(ctx)
	check(err)
	fmt.Println("offset", positions[0].Offset, "lag", positions[0].Lag)
	// Output:
	// assigned [0]
	// tea
	// scones
	// revoked [0]
	// offset 2 lag 0
}
