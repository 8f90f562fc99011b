package avro

import (
	"fmt"
	"math"
	"strconv"

	"github.com/leatstream/leat/internal/jsontree"
)

// appendName quotes a name or a symbol, which never needs an escape.
func appendName(out []byte, name string) []byte {
	return append(append(append(out, '"'), name...), '"')
}

// byteEscapes holds the JSON of each byte that cannot stand for itself.
var byteEscapes = func() (escapes [256]string) {
	for b := range escapes {
		if b > '~' {
			escapes[b] = fmt.Sprintf(`\u%04x`, b)
		} else if quoted := jsontree.AppendString(nil, string(rune(b))); len(quoted) > len(`"x"`) {
			escapes[b] = string(quoted[1 : len(quoted)-1])
		}
	}
	return escapes
}()

// appendBytes appends a JSON string with a code point for each byte.
func appendBytes(out, value []byte) []byte {
	out = append(out, '"')
	for _, b := range value {
		if escape := byteEscapes[b]; escape != "" {
			out = append(out, escape...)
		} else {
			out = append(out, b)
		}
	}
	return append(out, '"')
}

// nonFinite holds the strings that stand for the numbers that JSON lacks.
var nonFinite = map[string]float64{"NaN": math.Float64frombits(0x7ff8 << 48), "Infinity": math.Inf(1), "-Infinity": math.Inf(-1)}

// appendFloat appends the shortest text that reads back as f, with an exponent where JavaScript has one.
func appendFloat(out []byte, f float64, bits int) []byte {
	switch size := math.Abs(f); {
	case bits == 64 && 0 < size && size < 1e11 && float64(inTenThousandths(size))/1e4 == size:
		return appendShort(out, f)
	case size == 0 || 1e-6 <= size && size < 1e21:
		return strconv.AppendFloat(out, f, 'f', -1, bits)
	case math.IsNaN(f):
		return append(out, `"NaN"`...)
	case math.IsInf(f, 1):
		return append(out, `"Infinity"`...)
	case math.IsInf(f, -1):
		return append(out, `"-Infinity"`...)
	}
	return strconv.AppendFloat(out, f, 'e', -1, bits)
}

func inTenThousandths(size float64) uint64 { return uint64(int64(size*1e4 + 0.5)) }

// appendShort appends a double of at most 11 digits before the point and 4 after, as prices and readings
// are. No two numbers of 15 digits are the same double, so there is no shorter text to search for.
func appendShort(out []byte, f float64) []byte {
	if f < 0 {
		out = append(out, '-')
	}
	n := inTenThousandths(math.Abs(f))
	out = strconv.AppendUint(out, n/1e4, 10)
	if n %= 1e4; n > 0 {
		out = append(out, '.')
	}
	for ; n > 0; n = n % 1000 * 10 {
		out = append(out, '0'+byte(n/1000))
	}
	return out
}
