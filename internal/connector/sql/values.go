package sql

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/leatstream/leat/internal/transform/builtin/sqlop"
)

// normalize checks a value against its type, and spells it so that both databases read it alike.
func normalize(v sqlop.Value) (string, error) {
	if v.Null {
		return "", nil
	}
	text, valid := v.Raw, utf8.ValidString(v.Raw)
	switch v.Type {
	case sqlop.Bool:
		valid = text == "true" || text == "false"
	case sqlop.Char:
		valid = isInteger(text, 8)
	case sqlop.SmallInt:
		valid = isInteger(text, 16)
	case sqlop.Int:
		valid = isInteger(text, 32)
	case sqlop.BigInt:
		valid = isInteger(text, 64)
	case sqlop.Float:
		valid = isFloat(text, 32)
	case sqlop.DoublePrecision:
		valid = isFloat(text, 64)
	case sqlop.Numeric:
		valid = isDecimal(text)
	case sqlop.Timestamp:
		text, valid = inUTC(text)
	case sqlop.Date:
		_, err := time.Parse(time.DateOnly, text)
		valid = err == nil
	case sqlop.Time:
		clock, err := time.Parse(time.TimeOnly, text)
		text, valid = clock.Format(time.TimeOnly+fraction), err == nil
	case sqlop.UUID:
		if valid = uuid.Validate(text) == nil; valid {
			text = uuid.MustParse(text).String()
		}
	case sqlop.JSON:
		valid = valid && json.Valid([]byte(text))
	}
	if !valid {
		return "", fmt.Errorf("the column %.64q is given %.64q, which is not a valid %s", v.Column, v.Raw, v.Type)
	}
	return text, nil
}

func isInteger(text string, bits int) bool {
	_, err := strconv.ParseInt(text, 10, bits)
	return err == nil
}

func isFloat(text string, bits int) bool {
	_, err := strconv.ParseFloat(text, bits)
	return err == nil && !strings.ContainsAny(text, "xX_")
}

// isDecimal allows any number of digits, and an exponent that fits in 16 bits.
func isDecimal(text string) bool {
	if at := strings.IndexAny(text, "eE"); at >= 0 {
		if !isInteger(text[at+1:], 16) {
			return false
		}
		text = text[:at]
	}
	if strings.HasPrefix(text, "-") || strings.HasPrefix(text, "+") {
		text = text[1:]
	}
	whole, part, _ := strings.Cut(text, ".")
	return len(whole)+len(part) > 0 && isDigits(whole) && isDigits(part)
}

func isDigits(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
}

const fraction = ".999999999"

// inUTC reads RFC 3339, with a space or a T, and takes a time with no zone to be in UTC.
func inUTC(text string) (string, bool) {
	const date = len(time.DateOnly)
	if len(text) <= date || !strings.ContainsAny(text[date:date+1], "Tt ") {
		return "", false
	}
	clock := strings.ToUpper(text[date+1:])
	if !strings.ContainsAny(clock, "Z+-") {
		clock += "Z"
	}
	moment, err := time.Parse(time.RFC3339, text[:date]+"T"+clock)
	return moment.UTC().Format(time.DateTime + fraction), err == nil
}
