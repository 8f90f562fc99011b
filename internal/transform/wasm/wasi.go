//go:build cgo

package wasm

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/bytecodealliance/wasmtime-go/v48"
)

const wasiModule = "wasi_snapshot_preview1"

// WASI's error numbers.
const (
	errnoSuccess int32 = 0
	errnoBadFile int32 = 8
	errnoFault   int32 = 21
)

// The files that a guest may write to.
const stdout, stderr = 1, 2

// maxWriteVectors bounds the work of one fd_write. A short write is legal.
const maxWriteVectors = 16

// callState is what the host's WASI functions know of the call in flight. It is a
// store's data, and so must not refer to the store.
type callState struct {
	deadline time.Time
	log      guestLog
	printer  *printer
}

// newWASI returns wasmtime's WASI, less the functions that could block the host or
// keep it busy. With an empty configuration the rest give a guest only the clock.
func newWASI(engine *wasmtime.Engine) (*wasmtime.Linker, error) {
	linker := wasmtime.NewLinker(engine)
	linker.AllowShadowing(true)
	return linker, errors.Join(
		linker.DefineWasi(),
		linker.FuncWrap(wasiModule, "fd_write", fdWrite),
		linker.FuncWrap(wasiModule, "poll_oneoff", pollOneoff),
		linker.FuncWrap(wasiModule, "random_get", randomGet),
	)
}

// fdWrite sends standard output and standard error to the guest's log.
func fdWrite(caller *wasmtime.Caller, fd, vectors, count, writtenPtr int32) int32 {
	const vectorBytes = 8
	if fd != stdout && fd != stderr {
		return errnoBadFile
	}
	memory := callerMemory(caller)
	list, ok := memory.slice(uint32(vectors), min(uint32(count), maxWriteVectors)*vectorBytes)
	if !ok {
		return errnoFault
	}
	state := caller.Data().(*callState)
	var written uint32
	for ; len(list) > 0; list = list[vectorBytes:] {
		text, ok := memory.slice(binary.LittleEndian.Uint32(list), binary.LittleEndian.Uint32(list[4:]))
		if !ok {
			return errnoFault
		}
		state.log.write(text)
		state.printer.write(fd, text)
		written += uint32(len(text))
	}
	return memory.put(uint32(writtenPtr), written)
}

// pollOneoff reports at once that nothing has happened. A sleep becomes a spin,
// which the deadline can interrupt.
func pollOneoff(caller *wasmtime.Caller, _, _, _, eventsPtr int32) int32 {
	return callerMemory(caller).put(uint32(eventsPtr), 0)
}

// randomGet watches the deadline itself, since epochs do not interrupt the host.
func randomGet(caller *wasmtime.Caller, ptr, size int32) (int32, *wasmtime.Trap) {
	const chunkBytes = 1 << 20
	buf, ok := callerMemory(caller).slice(uint32(ptr), uint32(size))
	if !ok {
		return errnoFault, nil
	}
	for chunk := range slices.Chunk(buf, chunkBytes) {
		if time.Now().After(caller.Data().(*callState).deadline) {
			return errnoFault, wasmtime.NewTrap(interruptCause)
		}
		rand.Read(chunk)
	}
	return errnoSuccess, nil
}

// linearMemory is a view of a guest's memory, good until the guest runs again.
type linearMemory []byte

func callerMemory(caller *wasmtime.Caller) linearMemory {
	export := caller.GetExport("memory")
	if export == nil {
		return nil // the caller is the driver, to which a guest has passed the function on
	}
	defer export.Close()
	return export.Memory().UnsafeData(caller)
}

func (m linearMemory) slice(ptr, size uint32) ([]byte, bool) {
	end := uint64(ptr) + uint64(size)
	if end > uint64(len(m)) {
		return nil, false
	}
	return m[ptr:end], true
}

func (m linearMemory) put(ptr, n uint32) (errno int32) {
	word, ok := m.slice(ptr, 4)
	if !ok {
		return errnoFault
	}
	binary.LittleEndian.PutUint32(word, n)
	return errnoSuccess
}
