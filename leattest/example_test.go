package leattest_test

import (
	"context"
	"fmt"
	"log"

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
