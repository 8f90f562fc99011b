// Command halve is the guest behind wasmtest.Halve.
package main

import (
	"strconv"

	"github.com/leatstream/leat/smartmodule"
	"github.com/leatstream/leat/smartmodule/filtermap"
)

func init() {
	filtermap.Register(func(r smartmodule.Record) (smartmodule.Record, bool, error) {
		n, err := strconv.Atoi(string(r.Value))
		r.Value = []byte(strconv.Itoa(n / 2))
		return r, n%2 == 0, err
	})
}

func main() {}
