// Package lookback lets a SmartModule that keeps state rebuild it from the records
// that are already in a partition. Import it beside the package for the module's kind.
package lookback

import (
	"github.com/leatstream/leat/smartmodule"
	"github.com/leatstream/leat/smartmodule/internal/guest"
)

// Func takes note of an earlier record. Its error keeps the stream from opening.
type Func func(r smartmodule.Record) error

// Register has fn called for each earlier record that the stream's lookback setting
// selects, oldest first, before the module's own function sees any.
//
// Call it from init or, if the state depends on parameters, from the function that
// is passed to RegisterWithParams. A later call replaces an earlier one.
func Register(fn Func) { guest.RegisterLookBack(fn) }
