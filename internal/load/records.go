package load

import (
	"encoding/binary"
	"math/rand/v2"
)

// MinRecordSize leaves room for the number that every value begins with.
const MinRecordSize = numberSize

const (
	numberSize = 8
	// textSize is more than a batch, so that compression finds no repeats, and
	// little enough to stay in the processor's cache.
	textSize = 1 << 20
)

// records is an endless series of values of one size. Each is its own number
// and then a stretch of seeded letters, so it takes one copy to make and one
// comparison to check, and fits on a line.
type records struct {
	bodySize int
	text     []byte
}

func newRecords(seed uint64, size int, from []byte) records {
	random := rand.New(rand.NewPCG(seed, 0))
	text := make([]byte, textSize+size)
	for i := range text {
		if text[i] = 'a' + byte(random.UintN(26)); len(from) > 0 {
			text[i] = from[i%len(from)]
		}
	}
	return records{bodySize: size - numberSize, text: text}
}

func (r records) size() int { return numberSize + r.bodySize }

// fill overwrites value with record n.
func (r records) fill(value []byte, n int64) {
	putNumber(value, n)
	copy(value[numberSize:], r.body(n))
}

func (r records) body(n int64) []byte {
	start := uint64(n) * uint64(r.bodySize|1) % textSize // an odd step visits every start
	return r.text[start:][:r.bodySize]
}

// A number is written as eight printable digits in base 64, the least first.
// All eight are handled at once, since this is done for every record.
const zeroDigits = 0x3030303030303030

func putNumber(to []byte, n int64) {
	x := uint64(n)
	x = x&0x0000000000ffffff | x<<8&0x00ffffff00000000
	x = x&0x00000fff00000fff | x<<4&0x0fff00000fff0000
	x = x&0x003f003f003f003f | x<<2&0x3f003f003f003f00
	binary.LittleEndian.PutUint64(to, x+zeroDigits)
}

// parseNumber reports false if from does not begin with eight digits.
func parseNumber(from []byte) (n int64, ok bool) {
	digits := binary.LittleEndian.Uint64(from) - zeroDigits
	x := digits&0x003f003f003f003f | digits&0x3f003f003f003f00>>2
	x = x&0x00000fff00000fff | x&0x0fff00000fff0000>>4
	x = x&0x0000000000ffffff | x&0x00ffffff00000000>>8
	return int64(x), digits&0xc0c0c0c0c0c0c0c0 == 0
}
