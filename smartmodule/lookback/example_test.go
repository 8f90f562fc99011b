package lookback_test

import (
	"fmt"

	"github.com/leatstream/leat/smartmodule"
	"github.com/leatstream/leat/smartmodule/filter"
	"github.com/leatstream/leat/smartmodule/lookback"
)

type seenKeys map[string]bool

func (seen seenKeys) remember(r smartmodule.Record) error {
	seen[string(r.Key)] = true
	return nil
}

func (seen seenKeys) isNew(r smartmodule.Record) (bool, error) {
	known := seen[string(r.Key)]
	return !known, seen.remember(r)
}

// A filter that keeps the first record of each key, even across restarts.
func Example() {
	seen := seenKeys{} // in the module's init
	filter.Register(seen.isNew)
	lookback.Register(seen.remember)

	// A test calls the functions itself.
	_ = seen.remember(smartmodule.Record{Key: []byte("a")})
	fmt.Println(seen.isNew(smartmodule.Record{Key: []byte("a")}))
	fmt.Println(seen.isNew(smartmodule.Record{Key: []byte("b")}))
	// Output:
	// false <nil>
	// true <nil>
}
