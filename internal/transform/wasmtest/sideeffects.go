package wasmtest

import _ "embed"

//go:embed dedup.wat
var dedupFields string

// Dedup returns a filter that keeps a value only if it has not seen it before, in the
// stream or in its look_back. It has room for 16,000 values. Its look_back fails at
// the value "bad", and the filter traps at Trigger.
func Dedup() []byte {
	return Filter{Fields: dedupFields, Keep: `(call $is_new (call $value (local.get $at)))`, OnTrigger: `unreachable`}.Wasm()
}

// Echo returns a filter that keeps every record and prints its value as a line. When
// it is opened it prints "starting". At Trigger it prints the value to standard error,
// with no newline, and traps.
func Echo() []byte {
	const newline = `(call $print (i32.const 1) (i32.const 24) (i32.const 1))`
	return Filter{
		Imports: `(import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))`,
		Fields: `
			(data (i32.const 16) "starting\n")
			(func $print (param $fd i32) (param $at i32) (param $len i32)
				(i32.store (i32.const 0) (local.get $at))
				(i32.store (i32.const 4) (local.get $len))
				(drop (call $write (local.get $fd) (i32.const 0) (i32.const 1) (i32.const 8))))` +
			initThat(`(call $print (i32.const 1) (i32.const 16) (i32.const 9))`),
		OnTrigger: `(call $print (i32.const 2) (call $value (local.get $at))) unreachable`,
		Keep:      `(call $print (i32.const 1) (call $value (local.get $at)))` + newline + `(i32.const 1)`,
	}.Wasm()
}
