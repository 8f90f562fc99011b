// Gofilter is the Rust example substring-filter as a Go SmartModule.
package main

import (
	"bytes"

	"github.com/leatstream/leat/smartmodule"
	"github.com/leatstream/leat/smartmodule/filter"
)

func init() {
	filter.RegisterWithParams(func(params smartmodule.Params) (filter.Func, error) {
		text := []byte(params["text"])
		return func(r smartmodule.Record) (bool, error) { return bytes.Contains(r.Value, text), nil }, nil
	})
}

func main() {} // never runs
