// Package mapper makes a map: a SmartModule that replaces each record.
// See [smartmodule] for how to build one.
package mapper

import (
	"github.com/leatstream/leat/smartmodule"
	"github.com/leatstream/leat/smartmodule/internal/guest"
)

// Func returns the record that replaces r.
type Func func(r smartmodule.Record) (smartmodule.Record, error)

// Register makes fn the module's function. Call it once, from init.
func Register(fn Func) {
	RegisterWithParams(func(smartmodule.Params) (Func, error) { return fn, nil })
}

// RegisterWithParams is Register for a function that depends on parameters. Build
// runs when a stream opens, and its error keeps the stream from opening.
func RegisterWithParams(build func(smartmodule.Params) (Func, error)) { guest.Register(build, adapt) }

func adapt(fn Func) guest.Handler {
	return func(r smartmodule.Record, results *guest.Results) error {
		result, err := fn(r)
		if err == nil {
			results.Emit(result.Key, result.Value)
		}
		return err
	}
}
