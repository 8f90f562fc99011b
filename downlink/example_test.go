package downlink_test

import (
	"context"
	"fmt"
	"log"

	"github.com/leatstream/leat/downlink"
)

func Example() {
	ctx := context.Background()
	agents, err := downlink.Connect(ctx, downlink.Addresses("localhost:9001"))
	if err != nil {
		log.Fatal(err)
	}
	defer agents.Close()

	cart, err := downlink.OpenMap[string, int](ctx, agents, "/unit/0", "shoppingCart")
	if err == nil {
		err = cart.Put(ctx, "milk", 2)
	}
	if err != nil {
		log.Print(err)
		return
	}
	for update, err := range cart.Updates(ctx) {
		if err != nil {
			log.Print(err)
			return
		}
		fmt.Println(update.Key, update.Old, "->", update.New)
	}
}
