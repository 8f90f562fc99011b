package avro

import (
	"math/big"
	"strconv"
	"strings"

	"github.com/leatstream/leat/internal/jsontree"
)

// maxDecimalDigits bounds a decimal that is given as a JSON number, since converting one takes quadratic time.
const maxDecimalDigits = 1000

// exact is the value of a JSON number, digits × 10^exponent, whatever its spelling.
type exact struct {
	negative bool
	digits   string // with no zero at either end; empty for zero
	exponent int
}

func parseExact(text string) exact {
	var n exact
	if e := strings.IndexAny(text, "eE"); e >= 0 {
		exponent, _ := strconv.ParseInt(text[e+1:], 10, 31) // the nearest on overflow, which is out of every range too
		text, n.exponent = text[:e], int(exponent)
	}
	text, n.negative = strings.CutPrefix(text, "-")
	whole, fraction, _ := strings.Cut(text, ".")
	digits := strings.TrimLeft(whole+fraction, "0")
	if n.digits = strings.TrimRight(digits, "0"); n.digits == "" {
		return exact{}
	}
	n.exponent += len(digits) - len(n.digits) - len(fraction)
	return n
}

// scaled spells n × 10^scale, if that is a whole number of no more than the given digits.
func (n exact) scaled(scale, digits int) (string, bool) {
	zeros := n.exponent + scale
	switch {
	case n.digits == "":
		return "0", true
	case zeros < 0 || len(n.digits)+zeros > digits:
		return "", false
	case n.negative:
		return "-" + n.digits + strings.Repeat("0", zeros), true
	}
	return n.digits + strings.Repeat("0", zeros), true
}

// javaSpelling returns a number with a fraction or an exponent as Java prints a double, unless that would round it.
func javaSpelling(text string) string {
	if !strings.ContainsAny(text, ".eE") || rounds(text, doubleKind) {
		return text
	}
	f, _ := parseFloat(text, doubleKind)
	return string(jsontree.AppendJavaDouble(nil, f))
}

// bits returns the width of a kind of number.
func (k kind) bits() int {
	if k == intKind || k == floatKind {
		return 32
	}
	return 64
}

// parseInteger also takes a whole number that is spelt as 7.0 or 1e3.
func parseInteger(text string, k kind) (int64, bool) {
	n, err := strconv.ParseInt(text, 10, k.bits())
	if err != nil {
		text, _ = parseExact(text).scaled(0, 19)
		n, err = strconv.ParseInt(text, 10, k.bits())
	}
	return n, err == nil
}

// parseFloat rounds to the nearest value, unless that is an infinity or a false zero.
func parseFloat(text string, k kind) (float64, bool) {
	f, err := strconv.ParseFloat(text, k.bits())
	return f, err == nil && (f != 0 || parseExact(text) == exact{})
}

// rounds reports whether a number would come back as another from a float or a double.
func rounds(text string, k kind) bool {
	f, ok := parseFloat(text, k)
	var buffer [32]byte
	back := view(appendFloat(buffer[:0], f, k.bits()))
	return !ok || back != text && parseExact(back) != parseExact(text)
}

// parseDecimal returns the bytes of a decimal: its unscaled value in two's complement.
func parseDecimal(text string, t *node) ([]byte, bool) {
	digits, ok := parseExact(text).scaled(t.scale, min(t.precision, maxDecimalDigits))
	if !ok {
		return nil, false
	}
	n, _ := new(big.Int).SetString(digits, 10)
	negative := n.Sign() < 0
	if negative {
		n.Not(n)
	}
	size := n.BitLen()/8 + 1
	if t.kind == fixedKind && size > t.size {
		return nil, false
	}
	b := n.FillBytes(make([]byte, max(size, t.size)))
	for i := 0; negative && i < len(b); i++ {
		b[i] = ^b[i]
	}
	return b, true
}
