package filter_test

import (
	"bytes"
	"fmt"

	"github.com/leatstream/leat/smartmodule"
	"github.com/leatstream/leat/smartmodule/filter"
)

func newFilter(params smartmodule.Params) (filter.Func, error) {
	text, err := params.Required("text")
	if err != nil {
		return nil, err
	}
	wanted := []byte(text)
	return func(r smartmodule.Record) (bool, error) { return bytes.Contains(r.Value, wanted), nil }, nil
}

// A filter that keeps the records that contain its parameter "text".
func Example() {
	filter.RegisterWithParams(newFilter) // in the module's init

	// A test calls the functions itself.
	hasCat, _ := newFilter(smartmodule.Params{"text": "cat"})
	fmt.Println(hasCat(smartmodule.Record{Value: []byte("concatenate")}))
	_, err := newFilter(nil)
	fmt.Println(err)
	// Output:
	// true <nil>
	// the parameter "text" is required
}
