//go:build cgo

package wasm

import (
	"encoding/binary"
	"slices"
	"strconv"
)

// The parts of WebAssembly's binary format that exposeGlobals needs.
const (
	globalSection = 6
	exportSection = 7
	exportGlobal  = 3

	opEnd      = 0x0b
	opI32Const = 0x41
	opI64Const = 0x42
	opF32Const = 0x43
	opF64Const = 0x44
)

// maxGlobals bounds the cost of a snapshot. Rust has one mutable global, Go eight.
const maxGlobals = 64

// exposeGlobals returns a valid module with its mutable globals exported, and their
// names, so that an instance can be saved and restored. If the module has globals
// that are not plain numbers, it comes back unchanged and ok is false.
//
// Imported globals would come first in the numbering, but a guest cannot have any.
func exposeGlobals(wasm []byte) (exposed []byte, names []string, ok bool) {
	var mutable []uint64
	for rest := wasm[len(preamble):]; len(rest) > 0; {
		size, body := uvarint(rest[1:])
		body, after := body[:size], body[size:]
		switch rest[0] {
		case globalSection:
			if mutable, ok = mutableGlobals(body); !ok {
				return wasm, nil, false
			}
		case exportSection:
			body, names = addGlobalExports(body, mutable)
			header := binary.AppendUvarint([]byte{exportSection}, uint64(len(body)))
			return slices.Concat(wasm[:len(wasm)-len(rest)], header, body, after), names, true
		}
		rest = after
	}
	return wasm, nil, false
}

// mutableGlobals reads a global section: a count, and for each global its type,
// whether it is mutable, and an expression for its value.
func mutableGlobals(section []byte) (indexes []uint64, ok bool) {
	count, rest := uvarint(section)
	for index := range count {
		if rest[1] == 1 {
			indexes = append(indexes, index)
		}
		switch op, operand := rest[2], rest[3:]; op {
		case opI32Const, opI64Const:
			rest = operand[slices.IndexFunc(operand, func(b byte) bool { return b < 0x80 })+1:]
		case opF32Const:
			rest = operand[4:]
		case opF64Const:
			rest = operand[8:]
		default:
			return nil, false
		}
		if rest[0] != opEnd {
			return nil, false
		}
		rest = rest[1:]
	}
	return indexes, len(indexes) <= maxGlobals
}

func addGlobalExports(section []byte, indexes []uint64) (extended []byte, names []string) {
	count, exports := uvarint(section)
	extended = append(binary.AppendUvarint(nil, count+uint64(len(indexes))), exports...)
	for _, index := range indexes {
		name := "leat:global:" + strconv.FormatUint(index, 10)
		names = append(names, name)
		extended = append(binary.AppendUvarint(extended, uint64(len(name))), name...)
		extended = binary.AppendUvarint(append(extended, exportGlobal), index)
	}
	return extended, names
}

func uvarint(b []byte) (n uint64, rest []byte) {
	n, size := binary.Uvarint(b)
	return n, b[size:]
}
