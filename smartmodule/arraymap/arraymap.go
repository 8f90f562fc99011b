// Package arraymap makes a SmartModule that replaces each record with any number of them.
// See [smartmodule] for how to build one.
package arraymap

import (
	"github.com/leatstream/leat/smartmodule"
	"github.com/leatstream/leat/smartmodule/internal/guest"
)

// Func returns the records that replace r.
type Func func(r smartmodule.Record) ([]smartmodule.Record, error)

// Register makes fn the module's function. Call it once, from init.
func Register(fn Func) {
	RegisterWithParams(func(smartmodule.Params) (Func, error) { return fn, nil })
}

// RegisterWithParams is Register for a function that depends on parameters. Build
// runs when a stream opens, and its error keeps the stream from opening.
func RegisterWithParams(build func(smartmodule.Params) (Func, error)) { guest.Register(build, adapt) }

func adapt(fn Func) guest.Handler {
	return func(r smartmodule.Record, results *guest.Results) error {
		records, err := fn(r)
		for i := 0; i < len(records) && err == nil; i++ {
			results.Emit(records[i].Key, records[i].Value)
		}
		return err
	}
}
