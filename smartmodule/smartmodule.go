// Package smartmodule is the SDK for writing leat SmartModules in Go.
//
// A SmartModule is one function that leat runs on each record of a stream. Import
// the package for its kind, and register the function from init, since main never
// runs:
//
//	package main
//
//	func init() { filter.Register(isLong) }
//	func main() {}
//
//	func isLong(r smartmodule.Record) (bool, error) { return len(r.Value) > 80, nil }
//
// The kinds are:
//
//   - [github.com/leatstream/leat/smartmodule/filter] keeps or drops a record.
//   - [github.com/leatstream/leat/smartmodule/mapper] replaces it.
//   - [github.com/leatstream/leat/smartmodule/filtermap] replaces or drops it.
//   - [github.com/leatstream/leat/smartmodule/arraymap] replaces it with any number of records.
//   - [github.com/leatstream/leat/smartmodule/aggregate] folds it into an accumulator.
//
// A module imports exactly one of them. `leat sm new` starts one. Test the function
// with plain go test, and build it with `leat sm build`, or with:
//
//	GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared -o module.wasm
//
// An error or a panic in the function rejects that one record. Each partition of a
// stream has its own instance and feeds it in order, so a module may keep state, and
// rebuild it with [github.com/leatstream/leat/smartmodule/lookback]. It has no files,
// network or environment, but what it prints reaches whoever runs it.
package smartmodule

import (
	"fmt"
	"time"
)

// Record is what a module takes and returns.
//
// The Key and Value that a function is given last only until it returns: clone what
// it keeps. In turn, it may reuse the memory of its results from call to call.
type Record struct {
	// Key is nil if the record has none.
	Key   []byte
	Value []byte

	// Offset and Timestamp are ignored in a result, which keeps those of its source,
	// and its headers too.
	Offset    int64
	Timestamp time.Time
}

// Params are the parameters that a stream passes to a module, as with -e KEY=VALUE.
type Params map[string]string

// Required returns the named parameter, or an error that asks for it.
func (p Params) Required(name string) (string, error) {
	value, ok := p[name]
	if !ok {
		return "", fmt.Errorf("the parameter %q is required", name)
	}
	return value, nil
}
