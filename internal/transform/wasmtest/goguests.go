// Package wasmtest supplies SmartModules for tests.
//
// Those written in WebAssembly text take a millisecond or two to compile. Those
// written in Go take a second or two, so tests should share an engine, which
// compiles each once.
package wasmtest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// Substring returns a Go filter that keeps values containing its required parameter "text".
func Substring(t testing.TB) []byte { return testdata(t, "substring") }

// Upper returns a Go map that upper-cases values, and rejects the value "bad".
func Upper(t testing.TB) []byte { return testdata(t, "upper") }

// Halve returns a Go filter-map that halves even numbers, drops odd ones and rejects
// anything else.
func Halve(t testing.TB) []byte { return testdata(t, "halve") }

// Repeat returns a Go array-map that repeats a record as often as its required
// parameter "times" says, and rejects the value "bad".
func Repeat(t testing.TB) []byte { return testdata(t, "repeat") }

// Sum returns a Go aggregate that adds up decimal numbers and rejects anything else.
func Sum(t testing.TB) []byte { return testdata(t, "sum") }

// Unruly returns a Go map that keeps state. It replaces a value with "COUNT OFFSET
// TIMESTAMP", where COUNT is how many records it has seen. It obeys these values:
//
//	panic    panics, which the SDK reports as a rejection
//	crash    panics in another goroutine
//	exit     prints "leaving" and exits with status 3
//	sleep    sleeps for an hour
//	hoard    allocates without end
//	inflate  returns 2 MiB
//	snoop    returns "files=CAN-LIST-ROOT env=NUMBER-OF-VARIABLES"
func Unruly(t testing.TB) []byte { return testdata(t, "unruly") }

func testdata(t testing.TB, name string) []byte {
	t.Helper()
	return BuildGo(t, "github.com/leatstream/leat/internal/transform/wasmtest/testdata/"+name)
}

var builds sync.Map // from package to func() ([]byte, error)

// BuildGo builds the Go package pkg as a SmartModule, once for each process.
func BuildGo(t testing.TB, pkg string) []byte {
	t.Helper()
	once, _ := builds.LoadOrStore(pkg, sync.OnceValues(func() ([]byte, error) { return build(pkg, t.TempDir()) }))
	wasm, err := once.(func() ([]byte, error))()
	if err != nil {
		t.Fatal(err)
	}
	return wasm
}

func build(pkg, dir string) ([]byte, error) {
	file := filepath.Join(dir, "module.wasm")
	cmd := exec.Command("go", "build", "-buildmode=c-shared", "-buildvcs=false", "-trimpath", "-o", file, pkg)
	cmd.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("build %s: %w\n%s", pkg, err, output)
	}
	return os.ReadFile(file)
}
