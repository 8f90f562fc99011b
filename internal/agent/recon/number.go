package recon

import (
	"cmp"
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"github.com/leatstream/leat/internal/jsontree"
)

// MaxDigits is how many digits a number may have on each side of its point, when written without an exponent.
// Every float64 fits.
const MaxDigits = 400

// maxPadding bounds the zeros that the exponents of one text may stand for.
const maxPadding = 16 << 20

// ErrLongNumber is the error of a number that is past MaxDigits.
var ErrLongNumber = fmt.Errorf("a number has more than %d digits before or after its point; round it or send it as text", MaxDigits)

var errPadding = fmt.Errorf("the value's numbers take more than %d MiB without their exponents; send them as text", maxPadding>>20)

// Int returns n as a value.
func Int(n int64) Value { return Value{kind: KindNumber, text: strconv.FormatInt(n, 10)} }

// Number returns the number that text spells in JSON's way. Numbers are exact decimals: 0.1 is a tenth, and 1.0 is 1.
func Number(text string) (Value, error) {
	if !jsontree.IsNumber(text) {
		return Value{}, fmt.Errorf("%.40q is not a number", text)
	}
	return decimal(text)
}

// decimal is Number for a text that is known to be one.
func decimal(text string) (Value, error) {
	mantissa, negative := strings.CutPrefix(text, "-")
	exponent := ""
	if at := strings.IndexAny(mantissa, "eE"); at >= 0 {
		mantissa, exponent = mantissa[:at], mantissa[at+1:]
	}
	whole, fraction, _ := strings.Cut(mantissa, ".")
	if exponent == "" && text != "-0" && !strings.HasSuffix(fraction, "0") && len(mantissa) <= MaxDigits {
		return Value{kind: KindNumber, text: text}, nil
	}

	shift, _ := strconv.ParseInt(exponent, 10, 32) // none gives zero, and a huge one is clamped
	digits := strings.TrimLeft(whole+fraction, "0")
	point := int64(len(digits)-len(fraction)) + shift
	digits = strings.TrimRight(digits, "0")
	if digits == "" {
		return Int(0), nil
	}
	if point > MaxDigits || int64(len(digits))-point > MaxDigits {
		return Value{}, ErrLongNumber
	}
	switch point := int(point); {
	case point <= 0:
		digits = "0." + strings.Repeat("0", -point) + digits
	case point < len(digits):
		digits = digits[:point] + "." + digits[point:]
	default:
		digits += strings.Repeat("0", point-len(digits))
	}
	if negative {
		digits = "-" + digits
	}
	return Value{kind: KindNumber, text: digits}, nil
}

// hexadecimal reads a text that is known to be a number such as -0x1f.
func hexadecimal(text string) (Value, error) {
	if len(text) > MaxDigits {
		return Value{}, ErrLongNumber
	}
	n, _ := new(big.Int).SetString(text, 0)
	return decimal(n.String())
}

// padding counts the bytes by which the numbers of one text have grown.
type padding int

func (p *padding) read(text string, as func(string) (Value, error)) (Value, error) {
	v, err := as(text)
	if *p += padding(max(len(v.text)-len(text), 0)); *p > maxPadding {
		return Value{}, errPadding
	}
	return v, err
}

// compareNumbers orders two numbers by their printed forms.
func compareNumbers(a, b string) int {
	switch negativeA, negativeB := a[0] == '-', b[0] == '-'; {
	case negativeA && negativeB:
		a, b = b[1:], a[1:]
	case negativeA:
		return -1
	case negativeB:
		return 1
	}
	wholeA, _, _ := strings.Cut(a, ".")
	wholeB, _, _ := strings.Cut(b, ".")
	return cmp.Or(cmp.Compare(len(wholeA), len(wholeB)), strings.Compare(a, b))
}
