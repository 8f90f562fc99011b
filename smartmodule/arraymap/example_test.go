package arraymap_test

import (
	"bytes"
	"fmt"

	"github.com/leatstream/leat/smartmodule"
	"github.com/leatstream/leat/smartmodule/arraymap"
)

func words(r smartmodule.Record) (results []smartmodule.Record, err error) {
	for word := range bytes.FieldsSeq(r.Value) {
		results = append(results, smartmodule.Record{Key: r.Key, Value: word})
	}
	return results, nil
}

// An array-map that makes a record of each word.
func Example() {
	arraymap.Register(words) // in the module's init

	// A test calls the function itself.
	results, _ := words(smartmodule.Record{Value: []byte("mill leat")})
	for _, r := range results {
		fmt.Printf("%s\n", r.Value)
	}
	// Output:
	// mill
	// leat
}
