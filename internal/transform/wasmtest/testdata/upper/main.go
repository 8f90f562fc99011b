// Command upper is the guest behind wasmtest.Upper.
package main

import (
	"bytes"
	"errors"

	"github.com/leatstream/leat/smartmodule"
	"github.com/leatstream/leat/smartmodule/mapper"
)

func init() {
	mapper.Register(func(r smartmodule.Record) (smartmodule.Record, error) {
		if string(r.Value) == "bad" {
			return r, errors.New("the value is bad")
		}
		r.Value = bytes.ToUpper(r.Value)
		return r, nil
	})
}

func main() {}
