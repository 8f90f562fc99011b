// Command repeat is the guest behind wasmtest.Repeat.
package main

import (
	"errors"
	"slices"
	"strconv"

	"github.com/leatstream/leat/smartmodule"
	"github.com/leatstream/leat/smartmodule/arraymap"
)

func init() {
	arraymap.RegisterWithParams(func(params smartmodule.Params) (arraymap.Func, error) {
		times, err := strconv.Atoi(params["times"])
		return func(r smartmodule.Record) ([]smartmodule.Record, error) {
			if string(r.Value) == "bad" {
				return nil, errors.New("the value is bad")
			}
			return slices.Repeat([]smartmodule.Record{r}, times), nil
		}, err
	})
}

func main() {}
