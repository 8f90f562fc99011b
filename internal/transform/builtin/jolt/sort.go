package jolt

import (
	"cmp"
	"strings"
	"unicode/utf16"

	"github.com/leatstream/leat/internal/jsontree"
)

// sortKeys orders the keys at every depth, with those that start with ~ first.
func (r *Runner) sortKeys(value *node) *node {
	r.spend(1)
	if value.Kind() == jsontree.Object {
		r.arena.Sort(value, func(a, b member) int {
			r.spend(stepsPerComparison + min(len(a.Key), len(b.Key))/bytesPerStep)
			switch first := strings.HasPrefix(a.Key, "~"); {
			case first == strings.HasPrefix(b.Key, "~"):
				return compareUTF16(a.Key, b.Key)
			case first:
				return -1
			}
			return 1
		})
	}
	for _, m := range value.Members() {
		r.scan(m.Key)
		r.sortKeys(m.Value)
	}
	return value
}

const stepsPerComparison = 4

// compareUTF16 orders text as Java does, where U+E000 to U+FFFF come last of all.
func compareUTF16(a, b string) int {
	weight := func(c byte) int {
		if c == 0xee || c == 0xef {
			return int(c) + 0x10
		}
		return int(c)
	}
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			return cmp.Compare(weight(a[i]), weight(b[i]))
		}
	}
	return cmp.Compare(len(a), len(b))
}

// utf16Len is the length of text as Java counts it.
func utf16Len(text string) int {
	length := 0
	for _, c := range text {
		length += utf16.RuneLen(c)
	}
	return length
}
