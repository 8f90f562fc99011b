//go:build cgo

package wasm

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"runtime"
	"syscall"
)

// compileRequest is what a compiler process reads, before the module itself.
type compileRequest struct {
	MemoryBytes uint64
	ModuleBytes uint32
}

// The first byte that a compiler process writes says what the rest is.
const (
	answerCode byte = iota
	answerRefusal
)

// ServeCompiler is the whole work of the process that Limits.Compiler starts, which
// must exit when it returns. It limits the process's memory and compiles one module.
// It gives up when in ends, as it does if the parent dies.
func ServeCompiler(in io.Reader, out io.Writer) error {
	var request compileRequest
	if err := binary.Read(in, binary.LittleEndian, &request); err != nil {
		return fmt.Errorf("read the request: %w", err)
	} else if request.ModuleBytes > MaxModuleBytes {
		return errors.New("the input is not a request from a node")
	}
	wasm := make([]byte, request.ModuleBytes)
	if _, err := io.ReadFull(in, wasm); err != nil {
		return fmt.Errorf("read the module: %w", err)
	}
	if err := limitOwnMemory(request.MemoryBytes); err != nil {
		return fmt.Errorf("limit the compiler's memory: %w", err)
	}

	// Neither can be interrupted, so the slower one ends with the process.
	ended := make(chan error, 2)
	go func() { ended <- writeAnswer(out, wasm) }()
	go func() {
		_, _ = io.Copy(io.Discard, in)
		ended <- errors.New("the node has gone")
	}()
	return <-ended
}

// limitOwnMemory bounds data, not address space, of which Go reserves far more than
// it uses. Only Linux counts mappings as data.
func limitOwnMemory(bytes uint64) error {
	if runtime.GOOS != "linux" {
		return nil
	}
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_DATA, &limit); err != nil {
		return err
	}
	limit.Cur = min(limit.Cur, bytes)
	return syscall.Setrlimit(syscall.RLIMIT_DATA, &limit)
}

func writeAnswer(out io.Writer, wasm []byte) error {
	kind := answerCode
	body, err := serializedCode(wasm)
	if err != nil {
		kind, body = answerRefusal, []byte(err.Error())
	}
	if _, err := out.Write([]byte{kind}); err != nil {
		return err
	}
	_, err = out.Write(body)
	return err
}

func serializedCode(wasm []byte) ([]byte, error) {
	native, err := generate(newEngine(), wasm)
	if err != nil {
		return nil, err
	}
	defer native.Close()
	return native.Serialize()
}
