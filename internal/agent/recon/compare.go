package recon

import (
	"cmp"
	"slices"
	"strings"
)

// Compare orders values as the keys of a map lane: records, data, text, numbers, booleans, extant and absent,
// and each kind by value.
func Compare(a, b Value) int {
	switch {
	case a.kind != b.kind:
		return cmp.Compare(b.kind, a.kind)
	case a.kind == KindRecord:
		return slices.CompareFunc(a.items, b.items, compareItems)
	case a.kind == KindNumber:
		return compareNumbers(a.text, b.text)
	case a.kind == KindBool:
		return strings.Compare(b.text, a.text) // Swim has true first
	}
	return strings.Compare(a.text, b.text)
}

// compareItems has attributes first, then slots, then plain values, whose absent key is the last of all.
func compareItems(a, b Item) int {
	switch {
	case a.IsAttr && !b.IsAttr:
		return -1
	case b.IsAttr && !a.IsAttr:
		return 1
	}
	if order := Compare(a.Key, b.Key); order != 0 {
		return order
	}
	return Compare(a.Value, b.Value)
}
