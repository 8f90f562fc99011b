package arraymap

import (
	"unsafe"

	"github.com/leatstream/leat/smartmodule/abi"
	"github.com/leatstream/leat/smartmodule/internal/guest"
)

//go:wasmexport array_map
func serve(ptr unsafe.Pointer, size, version int32) int32 {
	return guest.Serve(abi.ArrayMap, ptr, size, version)
}
