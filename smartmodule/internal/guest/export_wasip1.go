package guest

import (
	"unsafe"

	"github.com/leatstream/leat/smartmodule/abi"
)

// The host reads and writes these through bare addresses, so they are kept here,
// away from the collector. Reusing them leaves nothing for the host to free.
var inputBuffer, outputBuffer []byte

//go:wasmimport env copy_records
func copyRecords(ptr unsafe.Pointer, size int32)

//go:wasmexport alloc
func alloc(size int32) unsafe.Pointer {
	if int(size) > cap(inputBuffer) {
		inputBuffer = make([]byte, size, size+size/8)
	}
	return unsafe.Pointer(unsafe.SliceData(inputBuffer))
}

//go:wasmexport dealloc
func dealloc(unsafe.Pointer, int32) {}

//go:wasmexport init
func initExport(ptr unsafe.Pointer, size, version int32) int32 {
	return reply(Init(unsafe.Slice((*byte)(ptr), size), abi.Version(version)))
}

// Serve is the body of the export named after kind.
func Serve(kind abi.Kind, ptr unsafe.Pointer, size, version int32) int32 {
	return reply(Transform(kind, unsafe.Slice((*byte)(ptr), size), abi.Version(version)))
}

// ServeLookBack is the body of the export look_back.
func ServeLookBack(ptr unsafe.Pointer, size, version int32) int32 {
	return reply(LookBack(unsafe.Slice((*byte)(ptr), size), abi.Version(version)))
}

func reply(output []byte, status abi.Status) int32 {
	if outputBuffer = output; len(output) > 0 {
		copyRecords(unsafe.Pointer(&output[0]), int32(len(output)))
	}
	return int32(status)
}
