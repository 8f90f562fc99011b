//go:build !cgo

package wasmtest

// Assemble turns WebAssembly text into a binary, which needs cgo.
func Assemble(string) []byte { panic("wasmtest: assembling WebAssembly text needs cgo") }
