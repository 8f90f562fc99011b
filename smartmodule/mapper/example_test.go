package mapper_test

import (
	"bytes"
	"fmt"

	"github.com/leatstream/leat/smartmodule"
	"github.com/leatstream/leat/smartmodule/mapper"
)

func shout(r smartmodule.Record) (smartmodule.Record, error) {
	r.Value = bytes.ToUpper(r.Value)
	return r, nil
}

// A map that upper-cases values and keeps keys.
func Example() {
	mapper.Register(shout) // in the module's init

	// A test calls the function itself.
	r, _ := shout(smartmodule.Record{Key: []byte("greeting"), Value: []byte("hello")})
	fmt.Printf("%s: %s\n", r.Key, r.Value)
	// Output: greeting: HELLO
}
