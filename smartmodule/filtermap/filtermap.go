// Package filtermap makes a SmartModule that replaces or drops each record.
// See [smartmodule] for how to build one.
package filtermap

import (
	"github.com/leatstream/leat/smartmodule"
	"github.com/leatstream/leat/smartmodule/internal/guest"
)

// Func returns the record that replaces r, or false to drop r.
type Func func(r smartmodule.Record) (result smartmodule.Record, keep bool, err error)

// Register makes fn the module's function. Call it once, from init.
func Register(fn Func) {
	RegisterWithParams(func(smartmodule.Params) (Func, error) { return fn, nil })
}

// RegisterWithParams is Register for a function that depends on parameters. Build
// runs when a stream opens, and its error keeps the stream from opening.
func RegisterWithParams(build func(smartmodule.Params) (Func, error)) { guest.Register(build, adapt) }

func adapt(fn Func) guest.Handler {
	return func(r smartmodule.Record, results *guest.Results) error {
		result, keep, err := fn(r)
		if keep && err == nil {
			results.Emit(result.Key, result.Value)
		}
		return err
	}
}
