// Command unruly is the guest behind wasmtest.Unruly.
package main

import (
	"fmt"
	"os"
	"time"

	"github.com/leatstream/leat/smartmodule"
	"github.com/leatstream/leat/smartmodule/mapper"
)

var (
	seen  int
	hoard [][]byte
)

func init() {
	mapper.Register(func(r smartmodule.Record) (smartmodule.Record, error) {
		seen++
		switch string(r.Value) {
		case "panic":
			panic("as asked")
		case "crash":
			go panic("as asked")
			select {}
		case "exit":
			fmt.Println("leaving")
			os.Exit(3)
		case "sleep":
			time.Sleep(time.Hour)
		case "hoard":
			for {
				hoard = append(hoard, make([]byte, 1<<20))
			}
		case "inflate":
			r.Value = make([]byte, 2<<20)
			return r, nil
		case "snoop":
			_, err := os.ReadDir("/")
			r.Value = fmt.Appendf(nil, "files=%t env=%d", err == nil, len(os.Environ()))
			return r, nil
		}
		r.Value = fmt.Appendf(nil, "%d %d %d", seen, r.Offset, r.Timestamp.UnixMilli())
		return r, nil
	})
}

func main() {}
