package leattest_test

import (
	"context"
	"fmt"
	"log"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/leattest"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// In TestMain, one cluster can serve a whole package's tests: call m.Run where
// this example creates a topic.
func ExampleNew() {
	ctx := context.Background()
	cluster, err := leattest.New(ctx)
	check(err)
	defer cluster.Close()

	admin := cluster.Client().Admin()
	check(admin.CreateTopic(ctx, "orders"))
	topics, err := admin.Topics(ctx)
	check(err)
	fmt.Println(topics[0].Name)
	// Output: orders
}

// A producer and a consumer ride through the death of their partition's leader.
func ExampleNodes() {
	ctx := context.Background()
	cluster, err := leattest.New(ctx, leattest.Nodes(3)) // in a test: leattest.Start(t, leattest.Nodes(3))
	check(err)
	defer cluster.Close()

	c := cluster.Client()
	check(c.Admin().CreateTopic(ctx, "orders"))
	producer, err := c.Producer(ctx, "orders")
	check(err)
	check(producer.Send(ctx, client.Record{Value: []byte("before")}))
	check(producer.Flush(ctx))

	cluster.Kill(cluster.Leader("orders", 0))
	check(producer.Send(ctx, client.Record{Value: []byte("after")}))
	check(producer.Close(ctx))

	consumer, err := c.Consumer(ctx, "orders", client.FromBeginning(), client.StopAtEnd())
	check(err)
	for record, err := range consumer.Records(ctx) {
		check(err)
		fmt.Println(record.Offset, string(record.Value))
	}
	// Output:
	// 0 before
	// 1 after
}
