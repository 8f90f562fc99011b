package jsontree

import (
	"bytes"
	"math"
	"strconv"
)

// IsNumber reports whether text is a JSON number.
func IsNumber(text string) bool {
	end, ok := scanNumber(text, 0)
	return ok && end == len(text)
}

// scanNumber returns where the number at text[at:] ends, or where it goes wrong.
func scanNumber(text string, at int) (end int, ok bool) {
	is := func(a, b byte) bool { return at < len(text) && (text[at] == a || text[at] == b) }
	digits := func() bool {
		start := at
		for at < len(text) && text[at]-'0' <= 9 {
			at++
		}
		return at > start
	}
	if is('-', '-') {
		at++
	}
	if is('0', '0') {
		at++
	} else if !digits() {
		return at, false
	}
	if is('.', '.') {
		if at++; !digits() {
			return at, false
		}
	}
	if is('e', 'E') {
		if at++; is('+', '-') {
			at++
		}
		if !digits() {
			return at, false
		}
	}
	return at, true
}

// AppendJavaDouble spells a finite f as Java does: 2.0, 0.001, 1.0E-4, 1.0E7.
func AppendJavaDouble(dst []byte, f float64) []byte {
	format := byte('f')
	if size := math.Abs(f); size != 0 && (size < 1e-3 || size >= 1e7) {
		format = 'e'
	}
	var buffer [32]byte
	mantissa, exponent, scientific := bytes.Cut(strconv.AppendFloat(buffer[:0], f, format, -1, 64), []byte("e"))
	if dst = append(dst, mantissa...); !bytes.Contains(mantissa, []byte(".")) {
		dst = append(dst, ".0"...)
	}
	if scientific {
		power, _ := strconv.Atoi(string(exponent))
		dst = strconv.AppendInt(append(dst, 'E'), int64(power), 10)
	}
	return dst
}
