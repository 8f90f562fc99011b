package wasm

import (
	"cmp"
	"context"
	"os/exec"
	"runtime"
	"time"
)

// MaxModuleBytes is the size of the largest module that an Engine compiles.
const MaxModuleBytes = 16 << 20

// Limits bound what guests may use. A zero field stands for its default.
type Limits struct {
	// CallTime is how long a guest may take to start, or over one record. It gets as
	// long again for every 8 MiB of input. The default is 5 s.
	CallTime time.Duration
	// MemoryBytes bounds the memory of one instance. The default, 512 MiB, is enough
	// to pass a 32 MiB record through a simple module.
	MemoryBytes int64
	// TotalMemoryBytes bounds all instances together, with the host's buffers for
	// them, and so their number too. The default is 2 GiB.
	TotalMemoryBytes int64
	// Calls is how many guests run at once; others wait, off the clock. As many again
	// may run if each is the only one of its module. The default is GOMAXPROCS, and
	// four more so that a few looping guests do not hold up their module's others.
	Calls int
	// CachedModules is how many compiled modules are kept. The default is 32.
	CachedModules int

	// Compiler returns a command, made by exec.CommandContext, that runs ServeCompiler
	// in this same build. Its output is trusted. Without one, modules are compiled in
	// this process, where the next two limits do not apply.
	Compiler func(ctx context.Context) *exec.Cmd
	// CompileTime is how long the Compiler may take. The default is 60 s.
	CompileTime time.Duration
	// CompileMemoryBytes bounds the Compiler's memory on Linux. The default is 2 GiB.
	CompileMemoryBytes int64
	// CodeDir, if set, keeps what the Compiler makes for later processes. What is in it
	// is trusted.
	CodeDir string
}

func (l Limits) withDefaults() Limits {
	return Limits{
		CallTime:         positiveOr(l.CallTime, 5*time.Second),
		MemoryBytes:      positiveOr(l.MemoryBytes, 512<<20),
		TotalMemoryBytes: positiveOr(l.TotalMemoryBytes, 2<<30),
		Calls:            positiveOr(l.Calls, runtime.GOMAXPROCS(0)+4),
		CachedModules:    positiveOr(l.CachedModules, 32),

		Compiler:           l.Compiler,
		CompileTime:        positiveOr(l.CompileTime, time.Minute),
		CompileMemoryBytes: positiveOr(l.CompileMemoryBytes, 2<<30),
		CodeDir:            l.CodeDir,
	}
}

func positiveOr[T ~int | ~int64](n, fallback T) T { return cmp.Or(max(n, 0), fallback) }
