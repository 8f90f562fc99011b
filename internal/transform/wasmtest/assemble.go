//go:build cgo

package wasmtest

import "github.com/bytecodealliance/wasmtime-go/v48"

// Assemble turns WebAssembly text into a binary, and panics if the text is wrong.
func Assemble(text string) []byte {
	wasm, err := wasmtime.Wat2Wasm(text)
	if err != nil {
		panic(err)
	}
	return wasm
}
