package filtermap_test

import (
	"bytes"
	"fmt"

	"github.com/leatstream/leat/smartmodule"
	"github.com/leatstream/leat/smartmodule/filtermap"
)

func errorText(r smartmodule.Record) (result smartmodule.Record, keep bool, err error) {
	r.Value, keep = bytes.CutPrefix(r.Value, []byte("ERROR "))
	return r, keep, nil
}

// A filter-map that keeps the text of a log's errors.
func Example() {
	filtermap.Register(errorText) // in the module's init

	// A test calls the function itself.
	for _, line := range []string{"INFO started", "ERROR disk full"} {
		if r, keep, _ := errorText(smartmodule.Record{Value: []byte(line)}); keep {
			fmt.Printf("%s\n", r.Value)
		}
	}
	// Output: disk full
}
