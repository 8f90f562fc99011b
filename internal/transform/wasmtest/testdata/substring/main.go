// Command substring is the guest behind wasmtest.Substring.
package main

import (
	"bytes"

	"github.com/leatstream/leat/smartmodule"
	"github.com/leatstream/leat/smartmodule/filter"
)

func init() {
	filter.RegisterWithParams(func(params smartmodule.Params) (filter.Func, error) {
		text, err := params.Required("text")
		wanted := []byte(text)
		return func(r smartmodule.Record) (bool, error) { return bytes.Contains(r.Value, wanted), nil }, err
	})
}

func main() {}
