package avro

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf8"
)

// highBits has the bit of each byte that continues a number, or is outside ASCII.
const highBits = 0x8080808080808080

// skim moves past the leading fields that hold no other value and are plainly right, and counts them.
// It refuses nothing: whatever is unusual it leaves to skip. A bound topic's leader spends
// most of its time here, so each value is judged from one word, with no call.
func (c *cursor) skim(fields []*field) int {
	data, at := c.data, c.at
	for i, f := range fields {
		if at+8 > len(data) {
			c.at = at
			return i
		}
		word, t, end := binary.LittleEndian.Uint64(data[at:at+8]), f.typ, at
		if t.kind == unionKind && small(word) < uint64(len(t.branches)) {
			word, t, end = word>>8|0x80<<56, t.branches[small(word)], end+1 // the new top byte ends nothing
		}
		right := true
		switch t.kind {
		case nullKind:
		case booleanKind:
			right, end = word&0xff <= 1, end+1
		case intKind:
			right, end = ^word&highBits<<32 != 0, end+varintSize(word) // four bytes cannot overflow
		case longKind:
			right, end = ^word&highBits != 0, end+varintSize(word)
		case floatKind:
			end += 4
		case doubleKind:
			end += 8
		case enumKind:
			right, end = small(word) < uint64(len(t.symbols)), end+1
		case stringKind:
			size, start := small(word), end+1
			end = start + int(size)
			if size > 7 || word>>8&highBits&(1<<(8*size)-1) != 0 {
				right = size < 64 && end <= len(data) && utf8.Valid(data[start:end])
			}
		default:
			right = false
		}
		if !right || end > len(data) {
			c.at = at
			return i
		}
		at = end
	}
	c.at = at
	return len(fields)
}

// small returns the number that starts a word if that is one byte and not negative, and else more than any schema can count.
func small(word uint64) uint64 {
	if word&0x81 != 0 {
		return MaxSchemaSize
	}
	return word & 0xff >> 1
}

func varintSize(word uint64) int { return bits.TrailingZeros64(^word&highBits)/8 + 1 }
