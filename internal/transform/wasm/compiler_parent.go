//go:build cgo

package wasm

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os/exec"
	"regexp"

	"github.com/bytecodealliance/wasmtime-go/v48"
	"github.com/dustin/go-humanize"
)

const (
	// maxCodeBytes is 8 times the largest module. Go modules grow about 2.3 times.
	maxCodeBytes = 128 << 20
	// maxComplaintBytes is enough for the reason that comes before a crash's stack trace.
	maxComplaintBytes = 1 << 10
)

// errCompilerFailed says nothing of the module.
var errCompilerFailed = errors.New("the SmartModule compiler failed")

// signsOfCompilerLimit is what Rust, Go and C print when they are refused memory.
var signsOfCompilerLimit = regexp.MustCompile(`(?i)memory allocation of|out of memory|cannot allocate|pthread_create failed`)

// generateApart runs generate in a process of its own, which can be limited and killed.
func (h *host) generateApart(ctx context.Context, wasm []byte) (*wasmtime.Module, error) {
	limited, cancel := context.WithTimeout(ctx, h.limits.CompileTime)
	defer cancel()
	answer, complaint := &head{limit: maxCodeBytes}, &head{limit: maxComplaintBytes}
	cmd := h.limits.Compiler(limited)
	cmd.Stdout, cmd.Stderr = answer, complaint

	err := runCompiler(cmd, compileRequest{uint64(h.limits.CompileMemoryBytes), uint32(len(wasm))}, wasm)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil && limited.Err() != nil:
		return nil, fmt.Errorf("compiling it ran past the time limit of %v", h.limits.CompileTime)
	case err != nil && signsOfCompilerLimit.Match(complaint.bytes):
		return nil, fmt.Errorf("compiling it reached the memory limit of %s", humanize.IBytes(uint64(h.limits.CompileMemoryBytes)))
	case err != nil:
		return nil, fmt.Errorf("%w: %w (%s)", errCompilerFailed, err, oneLine(string(complaint.bytes)))
	case answer.cut:
		return nil, fmt.Errorf("its machine code exceeds the limit of %d MiB", maxCodeBytes>>20)
	case len(answer.bytes) == 0:
		return nil, fmt.Errorf("%w: it gave no answer", errCompilerFailed)
	case answer.bytes[0] == answerRefusal:
		return nil, errors.New(string(answer.bytes[1:]))
	}
	native, err := wasmtime.NewModuleDeserialize(h.engine, answer.bytes[1:])
	if err != nil {
		return nil, fmt.Errorf("%w: its code does not load (%s)", errCompilerFailed, rootCause(err.Error()))
	}
	codeCache(h.limits.CodeDir).put(wasm, answer.bytes[1:])
	return native, nil
}

// runCompiler keeps cmd's input open until it exits, so that an end of input tells
// it that this process has died.
func runCompiler(cmd *exec.Cmd, request compileRequest, wasm []byte) error {
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	// These fail only if it has exited, and Wait says why.
	_ = binary.Write(stdin, binary.LittleEndian, request)
	_, _ = stdin.Write(wasm)
	return cmd.Wait()
}

// head keeps the start of what is written to it.
type head struct {
	limit int
	bytes []byte
	cut   bool
}

func (h *head) Write(p []byte) (int, error) {
	n := min(len(p), h.limit-len(h.bytes))
	h.bytes, h.cut = append(h.bytes, p[:n]...), h.cut || n < len(p)
	return len(p), nil
}
