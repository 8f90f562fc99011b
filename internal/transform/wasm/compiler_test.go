//go:build cgo

package wasm_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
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

func TestMachineCodeIsKeptOnDiskAndNeverRunIfDamaged(t *testing.T) {
	dir, module := t.TempDir(), wasmtest.Filter{OnTrigger: `unreachable`}.Wasm()
	wantCompilers := func(want int) {
		t.Helper()
		got := 0
		wantFault(t, wasm.New(wasm.Limits{CodeDir: dir, Compiler: func(ctx context.Context) *exec.Cmd {
			got++
			return compiler(ctx)
		}}), module, "it trapped")
		if got != want {
			t.Fatalf("%d compilers ran, want %d", got, want)
		}
	}
	wantCompilers(1)
	wantCompilers(0)

	path := filepath.Join(dir, fmt.Sprintf("%x", sha256.Sum256(module)))
	code, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	code[len(code)/3] ^= 1
	for _, damaged := range [][]byte{code, nil} {
		if err := os.WriteFile(path, damaged, 0o600); err != nil {
			t.Fatal(err)
		}
		wantCompilers(1)
		wantCompilers(0)
	}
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
