// Command sum is the guest behind wasmtest.Sum.
package main

import (
	"cmp"
	"strconv"

	"github.com/leatstream/leat/smartmodule"
	"github.com/leatstream/leat/smartmodule/aggregate"
)

func init() {
	aggregate.Register(func(accumulator []byte, r smartmodule.Record) ([]byte, error) {
		total, totalErr := strconv.ParseInt(cmp.Or(string(accumulator), "0"), 10, 64)
		n, err := strconv.ParseInt(string(r.Value), 10, 64)
		return strconv.AppendInt(accumulator[:0], total+n, 10), cmp.Or(totalErr, err)
	})
}

func main() {}
