// Package aggregate makes a SmartModule that folds records into an accumulator.
// See [smartmodule] for how to build one.
package aggregate

import (
	"github.com/leatstream/leat/smartmodule"
	"github.com/leatstream/leat/smartmodule/internal/guest"
)

// Func returns the accumulator with r folded in, which also becomes r's value. It may
// change accumulator in place. The first one is empty, unless the stream sets it.
//
// Keep all state in the accumulator: that is what survives when a stream resumes.
type Func func(accumulator []byte, r smartmodule.Record) ([]byte, error)

// Register makes fn the module's function. Call it once, from init.
func Register(fn Func) {
	RegisterWithParams(func(smartmodule.Params) (Func, error) { return fn, nil })
}

// RegisterWithParams is Register for a function that depends on parameters. Build
// runs when a stream opens, and its error keeps the stream from opening.
func RegisterWithParams(build func(smartmodule.Params) (Func, error)) { guest.Register(build, adapt) }

func adapt(fn Func) guest.Handler {
	return func(r smartmodule.Record, results *guest.Results) error {
		accumulator, err := fn(results.Accumulator(), r)
		if err == nil {
			results.Emit(r.Key, accumulator)
		}
		return err
	}
}
