package aggregate_test

import (
	"fmt"

	"github.com/leatstream/leat/smartmodule"
	"github.com/leatstream/leat/smartmodule/aggregate"
)

func longest(accumulator []byte, r smartmodule.Record) ([]byte, error) {
	if len(r.Value) > len(accumulator) {
		return r.Value, nil
	}
	return accumulator, nil
}

// An aggregate that remembers the longest value so far.
func Example() {
	aggregate.Register(longest) // in the module's init

	// A test calls the function itself.
	var accumulator []byte
	for _, value := range []string{"weir", "sluice", "race"} {
		accumulator, _ = longest(accumulator, smartmodule.Record{Value: []byte(value)})
		fmt.Printf("%s\n", accumulator)
	}
	// Output:
	// weir
	// sluice
	// sluice
}
