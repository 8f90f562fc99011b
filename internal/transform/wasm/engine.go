// Package wasm runs uploaded SmartModules on wasmtime.
//
// A guest has no files, network or environment, and runs under [Limits]. Nothing
// that it returns is trusted. Built without cgo, the package refuses every module.
//
// Crossing from Go into WebAssembly costs as much as filtering twenty records, so Go
// never calls a guest itself. It hands a run of inputs to a small WebAssembly module
// of its own, the driver (driver.wat), which calls the guest once for each. step.go
// tells how records are shared out among inputs.
package wasm

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/leatstream/leat/internal/transform"
)

// Engine is a transform.Engine for WebAssembly. It runs no goroutine while no guest
// does, and never needs closing.
type Engine struct {
	host      func() (*host, error)
	budget    *budget
	compiled  *lru.Cache[string, transform.Module] // the collector frees evicted ones
	compiling sync.Map                             // from hash to *compilation
}

var _ transform.Engine = (*Engine)(nil)

// A compilation is done by its first caller, and shared with those who come meanwhile.
type compilation struct {
	done      chan struct{}
	module    transform.Module
	err       error
	abandoned bool // the first caller's context ended, which says nothing of the module
}

// New returns an Engine. It costs nothing until the first call to Compile.
func New(limits Limits) *Engine {
	limits = limits.withDefaults()
	compiled, err := lru.New[string, transform.Module](limits.CachedModules)
	if err != nil {
		panic(err) // the size is positive
	}
	memory := &budget{total: limits.TotalMemoryBytes}
	return &Engine{
		budget:   memory,
		host:     sync.OnceValues(func() (*host, error) { return newHost(limits, memory) }),
		compiled: compiled,
	}
}

// Cached returns the module with this hex SHA-256 if it is already compiled.
func (e *Engine) Cached(hash string) (transform.Module, bool) { return e.compiled.Get(hash) }

// Compile checks that wasm is a SmartModule and compiles it, unless that has been
// done. Ending ctx ends any wait, and the compiler too if it is a Limits.Compiler.
func (e *Engine) Compile(ctx context.Context, wasm []byte) (transform.Module, error) {
	if len(wasm) > MaxModuleBytes {
		return nil, fmt.Errorf("the module has %d bytes, and the limit is %d MiB", len(wasm), MaxModuleBytes>>20)
	}
	sum := sha256.Sum256(wasm)
	hash := hex.EncodeToString(sum[:])
	for {
		entry, joined := e.compiling.LoadOrStore(hash, &compilation{done: make(chan struct{})})
		c := entry.(*compilation)
		if !joined {
			c.module, c.err = e.compileOnce(ctx, hash, wasm)
			c.abandoned = c.err != nil && ctx.Err() != nil
			e.compiling.Delete(hash)
			close(c.done)
			return c.module, c.err
		}
		select {
		case <-c.done:
			if !c.abandoned {
				return c.module, c.err
			}
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (e *Engine) compileOnce(ctx context.Context, hash string, wasm []byte) (transform.Module, error) {
	if module, ok := e.Cached(hash); ok {
		return module, nil
	}
	host, err := e.host()
	if err != nil {
		return nil, err
	}
	module, err := host.compile(ctx, wasm)
	if err != nil {
		return nil, err
	}
	e.compiled.Add(hash, module)
	return module, nil
}
