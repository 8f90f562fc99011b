//go:build cgo

package wasm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/bytecodealliance/wasmtime-go/v48"
	"github.com/dustin/go-humanize"

	"github.com/leatstream/leat/internal/transform"
	"github.com/leatstream/leat/smartmodule/abi"
)

// preamble starts every core WebAssembly module: a magic number and version 1.
const preamble = "\x00asm\x01\x00\x00\x00"

// maxImports is several times what WASI has. Each costs time at every instantiation.
const maxImports = 256

func (h *host) compile(ctx context.Context, wasm []byte) (transform.Module, error) {
	m, err := h.translate(ctx, wasm)
	if err != nil {
		return nil, refusal(ctx, err)
	}
	if err = m.inspect(); err == nil {
		err = m.probe(ctx)
	}
	if err != nil {
		m.native.Close()
		return nil, refusal(ctx, err)
	}
	return m, nil
}

// refusal blames the module for err, unless the cause lies elsewhere.
func refusal(ctx context.Context, err error) error {
	if errors.Is(err, ctx.Err()) || errors.Is(err, transform.ErrExhausted) || errors.Is(err, errCompilerFailed) {
		return err
	}
	return fmt.Errorf("not a SmartModule: %w", err)
}

// translate compiles wasm to machine code.
func (h *host) translate(ctx context.Context, wasm []byte) (*module, error) {
	if !bytes.HasPrefix(wasm, []byte(preamble[:4])) {
		return nil, errors.New("it is not a WebAssembly binary")
	} else if !bytes.HasPrefix(wasm, []byte(preamble)) {
		return nil, errors.New("it is not a core WebAssembly module; build for wasm32-unknown-unknown or WASI preview 1")
	}
	native, err := h.machineCode(ctx, wasm)
	if err != nil {
		return nil, err
	}
	m := &module{host: h, native: native}
	_, m.globals, m.rewindable = exposeGlobals(wasm)
	return m, nil
}

// machineCode takes wasm's code from the disk, if it is there and fit to run.
func (h *host) machineCode(ctx context.Context, wasm []byte) (*wasmtime.Module, error) {
	if code, ok := codeCache(h.limits.CodeDir).get(wasm); ok {
		if native, err := wasmtime.NewModuleDeserialize(h.engine, code); err == nil {
			return native, nil
		}
	}
	if err := h.compiler.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer h.compiler.Release(1)
	if h.limits.Compiler != nil {
		return h.generateApart(ctx, wasm)
	}
	return generate(h.engine, wasm)
}

// generate is the part of compiling that nothing can interrupt, and whose cost the
// module's size does not bound.
func generate(engine *wasmtime.Engine, wasm []byte) (*wasmtime.Module, error) {
	if err := wasmtime.ModuleValidate(engine, wasm); err != nil {
		return nil, fmt.Errorf("its WebAssembly is damaged or needs a feature that leat lacks (%s)", rootCause(err.Error()))
	}
	wasm, _, _ = exposeGlobals(wasm)
	native, err := wasmtime.NewModule(engine, wasm)
	if err != nil {
		return nil, fmt.Errorf("it does not compile (%s)", rootCause(err.Error()))
	}
	return native, nil
}

// inspect learns what the module's imports and exports can tell. Their types are
// checked when an instance is linked.
func (m *module) inspect() error {
	exports := map[string]*wasmtime.ExportType{}
	for _, export := range m.native.Exports() {
		exports[export.Name()] = export
	}
	found := slices.IndexFunc(kinds, func(k kind) bool { return exports[k.export] != nil })
	switch {
	case found < 0:
		return errors.New("it exports none of filter, map, filter_map, array_map and aggregate")
	case exports["alloc"] == nil:
		return errors.New("it does not export alloc")
	case exports["memory"] == nil || exports["memory"].Type().MemoryType() == nil:
		return errors.New("it does not export its memory")
	case exports["_start"] != nil && exports["_initialize"] == nil:
		return errors.New("it is a program, not a library; build Go with -buildmode=c-shared, and Rust as a cdylib")
	}
	m.kind, m.looksBack = kinds[found], exports["look_back"] != nil

	m.initialBytes = int64(exports["memory"].Type().MemoryType().Minimum()) * pageBytes
	if limit := m.host.limits.MemoryBytes; m.initialBytes > limit {
		return fmt.Errorf("it starts with %s, above the memory limit of %s",
			humanize.IBytes(uint64(m.initialBytes)), humanize.IBytes(uint64(limit)))
	}
	for _, imported := range m.native.Imports() {
		name := importName{module: imported.Module()}
		if field := imported.Name(); field != nil {
			name.field = *field
		}
		if m.imports = append(m.imports, name); len(m.imports) > maxImports {
			return fmt.Errorf("it has more than %d imports", maxImports)
		}
	}
	return nil
}

// probe learns the rest from a throwaway instance. With no records, none of the
// author's code runs, so init is not needed.
func (m *module) probe(ctx context.Context) error {
	i, err := m.start(ctx, m.host.budget.resize, new(printer))
	if err != nil {
		return err
	}
	defer i.close()

	cut, err := i.callOnce(ctx, entryTransform, abi.Current, func(dst []byte) []byte {
		return append(dst, abi.Probe(m.kind.wire)...)
	})
	switch {
	case err != nil:
		return err
	case cut.status == abi.StatusBadInput:
		m.version = abi.Current
	case cut.status == 0:
		m.version = abi.Legacy
	default:
		return fmt.Errorf("it answered the version probe with %v", cut.status)
	}

	if err := i.tryEmptyInput(ctx, nil); err != nil {
		return err
	}
	if m.canFree, err = i.invoke(ctx, 0, i.driver.GetFunc(i.store, "can_free")); err != nil || m.canFree == 1 {
		return err
	}
	handsOut, err := i.invoke(ctx, 0, i.driver.GetFunc(i.store, "hands_out_buffers"))
	m.leaks = handsOut == 1
	return err
}
