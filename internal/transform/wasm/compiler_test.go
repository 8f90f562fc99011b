//go:build cgo

package wasm_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/leatstream/leat/internal/transform/wasm"
	"github.com/leatstream/leat/internal/transform/wasmtest"
)

// compilerName makes the test binary a compiler, when it is the first argument.
const compilerName = "test-compiler"

func compiler(ctx context.Context) *exec.Cmd {
	cmd := exec.CommandContext(ctx, os.Args[0])
	cmd.Args[0] = compilerName
	cmd.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	return cmd
}

func TestAModuleCompiledApartRunsAndRewinds(t *testing.T) {
	e := wasm.New(wasm.Limits{Compiler: compiler})
	wantFault(t, e, wasmtest.Filter{Fields: `(global (mut i32) (i32.const 0))`, OnTrigger: `unreachable`}.Wasm(), "it trapped")
	_, err := e.Compile(t.Context(), wasmtest.KeepAll()[:100])
	wantError(t, err, "not a SmartModule: its WebAssembly is damaged")
}

func TestT1CompilingHasATimeLimit(t *testing.T) {
	e := wasm.New(wasm.Limits{Compiler: compiler, CompileTime: 100 * time.Millisecond})
	_, err := e.Compile(t.Context(), wasmtest.CostlyToCompile())
	wantError(t, err, "compiling it ran past the time limit of 100ms")
}

func TestT2CompilingHasAMemoryLimit(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux enforces it")
	}
	t.Parallel()
	e := wasm.New(wasm.Limits{Compiler: compiler, CompileMemoryBytes: 512 << 20})
	_, err := e.Compile(t.Context(), wasmtest.CostlyToCompile())
	wantError(t, err, "compiling it reached the memory limit of 512 MiB")
}

func TestABrokenCompilerIsNotTheModulesFault(t *testing.T) {
	for _, program := range []string{"true", "false", "echo", "/no/such/program"} {
		e := wasm.New(wasm.Limits{Compiler: func(ctx context.Context) *exec.Cmd { return exec.CommandContext(ctx, program) }})
		_, err := e.Compile(t.Context(), wasmtest.KeepAll())
		wantError(t, err, "the SmartModule compiler failed")
	}
}

func TestOneCompilerRunsAtATimeAndEndsWithItsContext(t *testing.T) {
	started := make(chan *exec.Cmd, 3)
	e := wasm.New(wasm.Limits{Compiler: func(ctx context.Context) *exec.Cmd {
		cmd := compiler(ctx)
		started <- cmd
		return cmd
	}})
	ctx, cancel := context.WithCancel(t.Context())
	var caller sync.WaitGroup
	caller.Go(func() {
		if _, err := e.Compile(ctx, wasmtest.CostlyToCompile()); !errors.Is(err, context.Canceled) {
			t.Errorf("got error %v from a cancelled compilation", err)
		}
	})
	first := <-started

	brief, stop := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer stop()
	if _, err := e.Compile(brief, wasmtest.KeepAll()); !errors.Is(err, context.DeadlineExceeded) || len(started) > 0 {
		t.Errorf("got error %v, and %d more compilers", err, len(started))
	}

	cancel()
	caller.Wait()
	if first.ProcessState.Exited() {
		t.Errorf("the compiler was not killed: %v", first.ProcessState)
	}
	compile(t, e, wasmtest.KeepAll())
}
