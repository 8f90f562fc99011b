package recon

import (
	"cmp"
	"encoding/binary"
	"strings"
)

// A Key is a value's place in key order. It takes about as much memory as the value's text,
// where a parsed record can take a hundred times that.
type Key struct {
	kind Kind
	// text is, for a record, bytes that sort as it does.
	text string
}

// Key returns the value's place in key order.
func (v Value) Key() Key {
	if v.kind == KindRecord {
		return Key{KindRecord, string(appendSortable(nil, v))}
	}
	return Key{v.kind, v.text}
}

// Text returns the characters of a key, and reports whether it is text.
func (k Key) Text() (string, bool) { return k.text, k.kind == KindText }

// Compare orders the keys of a map lane: records, data, text, numbers, booleans, extant and absent,
// and each kind by value.
func (k Key) Compare(other Key) int {
	switch {
	case k.kind != other.kind:
		return cmp.Compare(other.kind, k.kind)
	case k.kind == KindNumber:
		return compareNumbers(k.text, other.text)
	case k.kind == KindBool:
		return strings.Compare(other.text, k.text) // Swim has true first
	}
	return strings.Compare(k.text, other.text)
}

// Compare orders values as their keys.
func Compare(a, b Value) int { return a.Key().Compare(b.Key()) }

// What comes next in a record, in order. A plain value's absent key puts it after the slots.
const (
	endOfRecord = iota
	attribute
	slotOrValue
)

// appendSortable appends bytes that sort as v does, and that begin no other value's.
func appendSortable(dst []byte, v Value) []byte {
	switch dst = append(dst, byte(KindRecord-v.kind)); v.kind {
	case KindRecord:
		for i := range v.items {
			item, next := &v.items[i], byte(slotOrValue)
			if item.IsAttr {
				next = attribute
			}
			dst = appendSortable(appendSortable(append(dst, next), item.Key), item.Value)
		}
		return append(dst, endOfRecord)
	case KindData, KindText:
		return append(append(dst, strings.ReplaceAll(v.text, "\x00", "\x00\x01")...), 0, 0)
	case KindNumber:
		return appendSortableNumber(dst, v.text)
	case KindBool:
		return append(dst, ^v.text[0])
	}
	return dst
}

func appendSortableNumber(dst []byte, number string) []byte {
	magnitude, negative := strings.CutPrefix(number, "-")
	whole, _, _ := strings.Cut(magnitude, ".")
	start := len(dst)
	dst = append(append(binary.BigEndian.AppendUint16(dst, 1<<15|uint16(len(whole))), magnitude...), 0)
	for i := start; negative && i < len(dst); i++ {
		dst[i] = ^dst[i]
	}
	return dst
}
