package aggregate

import (
	"unsafe"

	"github.com/leatstream/leat/smartmodule/abi"
	"github.com/leatstream/leat/smartmodule/internal/guest"
)

//go:wasmexport aggregate
func serve(ptr unsafe.Pointer, size, version int32) int32 {
	return guest.Serve(abi.Aggregate, ptr, size, version)
}
