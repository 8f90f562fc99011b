package wasmtest

import (
	"fmt"
	"strings"
)

const forever = `(loop $forever (br $forever))`

// KeepAll returns a filter that keeps every record.
func KeepAll() []byte { return Filter{}.Wasm() }

// DropAll returns a filter that keeps none.
func DropAll() []byte { return Filter{Keep: `(i32.const 0)`}.Wasm() }

// Loop returns a filter that loops forever at Trigger.
func Loop() []byte { return Filter{OnTrigger: forever}.Wasm() }

// LoopInStart returns a module whose start function loops forever.
func LoopInStart() []byte {
	return Filter{Fields: `(func $start ` + forever + `) (start $start)`}.Wasm()
}

// LoopInInitialize returns a module whose _initialize loops forever.
func LoopInInitialize() []byte {
	return Filter{Fields: `(func (export "_initialize") ` + forever + `)`}.Wasm()
}

// LoopInInit returns a filter that compiles, but loops forever when it is opened.
func LoopInInit() []byte { return Filter{Fields: initThat(forever)}.Wasm() }

// Sleep returns a filter that, at Trigger, sleeps through WASI until an hour has passed.
func Sleep() []byte {
	return Filter{
		Imports: `(import "wasi_snapshot_preview1" "poll_oneoff" (func $poll (param i32 i32 i32 i32) (result i32)))`,
		OnTrigger: `
			(i32.store (i32.const 16) (i32.const 1))
			(i64.store (i32.const 24) (i64.const 3_600_000_000_000))
			(loop $until_event
				(drop (call $poll (i32.const 0) (i32.const 64) (i32.const 1) (i32.const 128)))
				(br_if $until_event (i32.eqz (i32.load (i32.const 128)))))`,
	}.Wasm()
}

// Trap returns a filter that traps at Trigger, as a Rust panic does.
func Trap() []byte { return Filter{OnTrigger: `unreachable`}.Wasm() }

// OverflowStack returns a filter that recurses without end at Trigger.
func OverflowStack() []byte {
	return Filter{Fields: `(func $recurse (call $recurse))`, OnTrigger: `(call $recurse)`}.Wasm()
}

// Exit returns a filter that exits with status 3 at Trigger.
func Exit() []byte {
	return Filter{
		Imports:   `(import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))`,
		OnTrigger: `(call $exit (i32.const 3))`,
	}.Wasm()
}

// HoardMemory returns a filter that, at Trigger, takes and touches memory until it
// is refused, and then traps.
func HoardMemory() []byte {
	return Filter{OnTrigger: `
		(loop $more
			(if (i32.lt_s (memory.grow (i32.const 16)) (i32.const 0)) (then unreachable))
			(memory.fill (i32.shl (i32.sub (memory.size) (i32.const 16)) (i32.const 16)) (i32.const 1) (i32.const 0x100000))
			(br $more))`,
	}.Wasm()
}

// HoardTable returns a filter that, at Trigger, grows a table until it is refused,
// and then traps.
func HoardTable() []byte {
	return Filter{
		Fields:    `(table 1 funcref)`,
		OnTrigger: `(loop $more (br_if $more (i32.ge_s (table.grow (ref.null func) (i32.const 4096)) (i32.const 0)))) unreachable`,
	}.Wasm()
}

// Hold returns a filter that takes this many more MiB when it is opened, and traps
// if it cannot. It keeps every record.
func Hold(mebibytes int) []byte {
	grow := fmt.Sprintf(`(if (i32.lt_s (memory.grow (i32.const %d)) (i32.const 0)) (then unreachable))`, mebibytes*16)
	return Filter{Fields: initThat(grow)}.Wasm()
}

// FloodLog returns a filter that, at Trigger, prints 256 MiB ending in "last words",
// and then traps.
func FloodLog() []byte {
	return Filter{
		Imports: `(import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))`,
		Fields: `
			(global $writes (mut i32) (i32.const 0))
			(data (i32.const 0) "\00\00\00\00" "\00\00\01\00")
			(data (i32.const 65526) "last words")`,
		OnTrigger: `
			(loop $more
				(drop (call $write (i32.const 2) (i32.const 0) (i32.const 1) (i32.const 8)))
				(global.set $writes (i32.add (global.get $writes) (i32.const 1)))
				(br_if $more (i32.lt_u (global.get $writes) (i32.const 4096))))
			unreachable`,
	}.Wasm()
}

// Announce returns a filter that, at Trigger, says that its output is this range,
// whether or not it has such memory.
func Announce(ptr, size uint32) []byte { return Filter{OnTrigger: announce(ptr, size, 0)}.Wasm() }

// Reply returns a filter that, at Trigger, answers with this status and output.
func Reply(status int32, output []byte) []byte { return ReplyAs("filter", status, output) }

// ReplyAs is Reply for a module with another export, such as "map".
func ReplyAs(export string, status int32, output []byte) []byte {
	var escaped []byte
	for _, b := range output {
		escaped = fmt.Appendf(escaped, `\%02x`, b)
	}
	return Filter{
		Export:    export,
		Fields:    fmt.Sprintf(`(data (i32.const 0) "%s")`, escaped),
		OnTrigger: announce(0, uint32(len(output)), status),
	}.Wasm()
}

// MisstateOutput returns a filter whose output, at Trigger, claims a record longer
// than itself.
func MisstateOutput() []byte {
	return Reply(1, []byte("\x00\x00\x00\x01\x7e\x00\x00\x00\x00\x72x\x00\x00"))
}

// HugeOutput returns a filter whose output, at Trigger, is 100 MiB.
func HugeOutput() []byte {
	return Filter{OnTrigger: `(drop (memory.grow (i32.const 1600)))` + announce(0, 100<<20, 0)}.Wasm()
}

// CostlyToCompile returns a filter of 224 KB that takes gigabytes and many seconds to
// compile, since each of its locals is live across each of its blocks.
func CostlyToCompile() []byte {
	const n = 20_000
	code := []byte(`(func (export "costly") (param i32) (result i32) (local` + strings.Repeat(" i32", n) + `)` +
		strings.Repeat(`(block (br_if 0 (local.get 0)))`, n) + `(i32.const 0)`)
	for i := range n {
		code = fmt.Appendf(code, `(local.get %d) (i32.add)`, i+1)
	}
	return Filter{Fields: string(code) + `)`}.Wasm()
}

func announce(ptr, size uint32, status int32) string {
	return fmt.Sprintf(`(call $copy_records (i32.const %d) (i32.const %d)) (return (i32.const %d))`, ptr, size, status)
}

func initThat(body string) string {
	return `(func (export "init") (param i32 i32 i32) (result i32) ` + body + ` (i32.const 0))`
}
