//go:build cgo

package wasm

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/bytecodealliance/wasmtime-go/v48"

	"github.com/leatstream/leat/internal/transform"
)

const (
	pageBytes        = 64 << 10
	maxTableElements = 1 << 16
	// instanceBytes is what an instance is charged beyond its memories: a full table.
	instanceBytes = 8 * maxTableElements
	// Input of this size earns a call another Limits.CallTime.
	bytesPerCallTime = 8 << 20
)

// instance is a guest with its mailbox and driver, in a store of their own.
type instance struct {
	module *module
	store  *wasmtime.Store
	state  *callState

	guest, driver             *wasmtime.Instance
	guestMemory, driverMemory *wasmtime.Memory
	run                       *wasmtime.Func
	yield                     *atomic.Uint32 // the driver's first word, once there is a driver

	charged     int64         // to the host's budget
	memoryLimit int64         // of the latest call
	elapsed     time.Duration // in the latest call
}

// instantiate returns an instance that has run its start function and nothing else.
func (m *module) instantiate(ctx context.Context, claim claim, p *printer) (*instance, error) {
	i := &instance{module: m, state: &callState{printer: p}, yield: new(atomic.Uint32)}
	if !claim(&i.charged, instanceBytes+m.initialBytes+2*pageBytes) {
		return nil, transform.ErrExhausted
	}
	i.store = wasmtime.NewStoreWithData(m.host.engine, i.state)
	i.store.SetWasi(wasmtime.NewWasiConfig())
	if err := i.link(ctx); err != nil {
		i.close()
		return nil, err
	}
	return i, nil
}

// start returns an instance that is ready for init.
func (m *module) start(ctx context.Context, claim claim, p *printer) (*instance, error) {
	i, err := m.instantiate(ctx, claim, p)
	if err != nil {
		return nil, err
	}
	if _, err := i.invoke(ctx, 0, i.driver.GetFunc(i.store, "_initialize")); err != nil {
		i.close()
		return nil, err
	}
	return i, nil
}

func (i *instance) link(ctx context.Context) error {
	m := i.module
	mailbox, err := wasmtime.NewInstance(i.store, m.host.mailbox, nil)
	if err != nil {
		return err
	}
	imports, err := i.guestImports(mailbox)
	if err != nil {
		return err
	}
	err = i.enter(ctx, 0, func() (err error) {
		i.guest, err = wasmtime.NewInstance(i.store, m.native, imports)
		return err
	})
	if err != nil {
		return err
	}

	i.limit(i.memoryLimit, 2)
	if i.driver, err = wasmtime.NewInstance(i.store, m.host.driver, i.driverImports(mailbox)); err != nil {
		return fmt.Errorf("an export has the wrong type (%s)", oneLine(err.Error()))
	}
	i.guestMemory = i.guest.GetExport(i.store, "memory").Memory()
	i.driverMemory = i.driver.GetExport(i.store, "own_memory").Memory()
	i.run = i.driver.GetFunc(i.store, "run")
	i.yield = (*atomic.Uint32)(i.driverMemory.Data(i.store)) // a 32-bit memory grows in place
	return nil
}

func (i *instance) guestImports(mailbox *wasmtime.Instance) ([]wasmtime.AsExtern, error) {
	var imports []wasmtime.AsExtern
	for _, name := range i.module.imports {
		var found *wasmtime.Extern
		if name == copyRecords {
			found = mailbox.GetExport(i.store, name.field)
		} else {
			found = i.module.host.wasi.Get(i.store, name.module, name.field)
		}
		if found == nil {
			return nil, fmt.Errorf("it imports %s, which leat does not provide", oneLine(name.module+"."+name.field))
		}
		imports = append(imports, found)
	}
	return imports, nil
}

// driverImports lists what driver.wat imports, in its order.
func (i *instance) driverImports(mailbox *wasmtime.Instance) []wasmtime.AsExtern {
	imports := []wasmtime.AsExtern{mailbox.GetExport(i.store, "ptr"), mailbox.GetExport(i.store, "len")}
	for _, name := range []string{"memory", "alloc", "dealloc", "_initialize", "init", "look_back", i.module.kind.export} {
		export := i.guest.GetExport(i.store, name)
		if export == nil {
			export = mailbox.GetExport(i.store, name)
		}
		imports = append(imports, export)
	}
	return imports
}

// invoke calls one of the driver's functions, which will run the guest on this much input.
func (i *instance) invoke(ctx context.Context, inputBytes int, f *wasmtime.Func, args ...any) (result int32, err error) {
	err = i.enter(ctx, inputBytes, func() error {
		value, err := f.Call(i.store, args...)
		result, _ = value.(int32)
		return err
	})
	i.module.host.litter.noteCall()
	return result, err
}

// enter is the only way into a guest. It runs call under the limits on time, memory
// and concurrency.
func (i *instance) enter(ctx context.Context, inputBytes int, call func() error) error {
	host := i.module.host
	if err := host.calls.enter(ctx, i.module); err != nil {
		return err
	}
	defer host.calls.leave(i.module)

	allowed := host.limits.CallTime * time.Duration(1+inputBytes/bytesPerCallTime)
	start := time.Now()
	i.state.deadline = start.Add(allowed + tick)
	i.state.log.reset()
	i.limit(min(host.limits.MemoryBytes, i.guestBytes()+host.budget.room(i.charged)), 1)
	host.clock.start(i.yield)
	defer host.clock.stop(i.yield)
	i.store.SetEpochDeadline(ticksFor(allowed))

	err := call()
	i.elapsed = time.Since(start)
	if err != nil {
		return i.explain(err, allowed)
	}
	return nil
}

// limit bounds each memory's size, and how many of them instantiation may bring the
// store to.
func (i *instance) limit(bytes, memories int64) {
	const instances, tables = 3, 1
	i.memoryLimit = bytes
	i.store.Limiter(bytes, maxTableElements, instances, tables, memories)
}

func (i *instance) guestBytes() int64 {
	if i.guestMemory == nil {
		return i.module.initialBytes
	}
	return int64(i.guestMemory.DataSize(i.store))
}

func (i *instance) driverBytes() int { return int(i.driverMemory.DataSize(i.store)) }

// settle charges the budget for what the instance has grown to, and for this much
// more that the host keeps for it.
func (i *instance) settle(hostBytes int) error {
	size := instanceBytes + i.guestBytes() + int64(i.driverBytes()+hostBytes)
	if !i.module.host.budget.resize(&i.charged, size) {
		return transform.ErrExhausted
	}
	return nil
}

// close may be called more than once.
func (i *instance) close() {
	i.store.Close()
	i.module.host.budget.resize(&i.charged, 0)
}
