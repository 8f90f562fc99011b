package sql

import (
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/leatstream/leat/internal/transform/builtin/sqlop"
)

// What a SQLite column turns its values into.
const (
	asGiven  = "as given"
	asText   = "text"
	asReal   = "real"
	asNumber = "integer or real"
)

// maxExactLength is far more than a number that SQLite can hold needs, and keeps the check quick.
const maxExactLength = 400

// affinity follows the rules in https://sqlite.org/datatype3.html.
func affinity(declared string) string {
	declared = fold(declared)
	has := func(part string) bool { return strings.Contains(declared, part) }
	switch {
	case has("int"):
		return asNumber
	case has("char"), has("clob"), has("text"):
		return asText
	case has("blob"), declared == "":
		return asGiven
	case has("real"), has("floa"), has("doub"): //nolint:misspell // as in the rules
		return asReal
	}
	return asNumber
}

// sqliteValue returns what to bind for a value that has been checked, and whether the column
// would keep it as it is.
func sqliteValue(v sqlop.Value, c *column) (argument any, exact bool) {
	if v.Null {
		return nil, true
	}
	switch v.Type {
	case sqlop.Bool:
		return v.Raw == "true", true
	case sqlop.Bytes:
		return []byte(v.Raw), true
	case sqlop.Char, sqlop.SmallInt, sqlop.Int, sqlop.BigInt:
		if c.holds == asReal {
			return exactNumber(v.Raw, c)
		}
		number, _ := strconv.ParseInt(v.Raw, 10, 64)
		return number, true
	case sqlop.Float, sqlop.DoublePrecision:
		if c.holds != asText {
			number, _ := strconv.ParseFloat(v.Raw, 64)
			return number, !math.IsNaN(number) // it would become NULL
		}
	case sqlop.Numeric, sqlop.JSON:
		if (c.holds == asReal || c.holds == asNumber) && isDecimal(v.Raw) {
			return exactNumber(v.Raw, c)
		}
	}
	return v.Raw, true
}

// exactNumber returns an integer, or the float that is printed as the same number.
func exactNumber(decimal string, c *column) (number any, exact bool) {
	float, err := strconv.ParseFloat(decimal, 64)
	if err != nil || len(decimal) > maxExactLength {
		return nil, false
	}
	given, _ := new(big.Rat).SetString(decimal)
	if c.holds == asNumber && given.IsInt() && given.Num().IsInt64() {
		return given.Num().Int64(), true
	}
	kept, _ := new(big.Rat).SetString(strconv.FormatFloat(float, 'e', -1, 64))
	return float, kept.Cmp(given) == 0
}
