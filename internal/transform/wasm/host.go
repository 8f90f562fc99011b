//go:build cgo

package wasm

import (
	_ "embed"
	"errors"
	"fmt"

	"github.com/bytecodealliance/wasmtime-go/v48"
	"golang.org/x/sync/semaphore"
)

var (
	//go:embed driver.wat
	driverText string
	//go:embed mailbox.wat
	mailboxText string
)

// host is what all the modules and instances of an Engine share.
type host struct {
	limits          Limits
	engine          *wasmtime.Engine
	wasi            *wasmtime.Linker
	driver, mailbox *wasmtime.Module

	compiler *semaphore.Weighted // one at a time: each uses every core and much memory
	calls    *gate
	clock    *clock
	budget   *budget
	litter   *litter
}

// newEngine has the settings that compiled code and the host that runs it must share.
func newEngine() *wasmtime.Engine {
	config := wasmtime.NewConfig()
	config.SetEpochInterruption(true)
	config.SetWasmMultiMemory(true) // for the driver; the store's limiter holds a guest to one
	// These would give a guest memory that the limiter does not see, or a way to block.
	config.SetWasmMemory64(false)
	config.SetWasmThreads(false)
	config.SetWasmGC(false)
	config.SetWasmExceptions(false)
	config.SetGCSupport(false)
	// wasmtime's C API aborts on meeting a typed reference.
	config.SetWasmFunctionReferences(false)
	return wasmtime.NewEngineWithConfig(config)
}

func newHost(limits Limits, memory *budget) (*host, error) {
	engine := newEngine()
	wasi, wasiErr := newWASI(engine)
	driver, driverErr := compileText(engine, driverText)
	mailbox, mailboxErr := compileText(engine, mailboxText)
	if err := errors.Join(wasiErr, driverErr, mailboxErr); err != nil {
		return nil, fmt.Errorf("start the WebAssembly engine: %w", err)
	}
	return &host{
		limits: limits, engine: engine, wasi: wasi, driver: driver, mailbox: mailbox,
		compiler: semaphore.NewWeighted(1),
		calls:    newGate(limits.Calls),
		clock:    newClock(engine.IncrementEpoch),
		budget:   memory,
		litter:   newLitter(),
	}, nil
}

func compileText(engine *wasmtime.Engine, text string) (*wasmtime.Module, error) {
	wasm, err := wasmtime.Wat2Wasm(text)
	if err != nil {
		return nil, err
	}
	return wasmtime.NewModule(engine, wasm)
}
