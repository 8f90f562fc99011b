package lookback

import (
	"unsafe"

	"github.com/leatstream/leat/smartmodule/internal/guest"
)

//go:wasmexport look_back
func serve(ptr unsafe.Pointer, size, version int32) int32 {
	return guest.ServeLookBack(ptr, size, version)
}
