package filter

import (
	"unsafe"

	"github.com/leatstream/leat/smartmodule/abi"
	"github.com/leatstream/leat/smartmodule/internal/guest"
)

//go:wasmexport filter
func serve(ptr unsafe.Pointer, size, version int32) int32 {
	return guest.Serve(abi.Filter, ptr, size, version)
}
