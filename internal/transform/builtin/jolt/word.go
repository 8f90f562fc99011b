package jolt

import (
	"strconv"
	"strings"
)

// A word is part of a spec with its backslashes resolved. Its syntax is as long as
// its text, but has a blank for each escaped byte: search one, and slice the other.
type word struct{ text, syntax string }

func unescape(raw string) word {
	var text, syntax []byte
	for i := 0; i < len(raw); i++ {
		if raw[i] != '\\' {
			text, syntax = append(text, raw[i]), append(syntax, raw[i])
		} else if i++; i < len(raw) {
			text, syntax = append(text, raw[i]), append(syntax, ' ')
		}
	}
	return word{string(text), string(syntax)}
}

// verbatim is the word of an operation that knows no escapes.
func verbatim(raw string) word { return word{raw, raw} }

func (w word) has(special string) bool { return strings.ContainsAny(w.syntax, special) }

func (w word) from(i int) word { return word{w.text[i:], w.syntax[i:]} }

// indexUnescaped returns the position of the first of special that has no backslash
// before it, or the length of raw.
func indexUnescaped(raw, special string) int {
	for i := 0; i < len(raw); i++ {
		if raw[i] == '\\' {
			i++
		} else if strings.IndexByte(special, raw[i]) >= 0 {
			return i
		}
	}
	return len(raw)
}

// enclosed returns what is between opener and closer, if text starts and ends with them.
func enclosed(text, opener, closer string) (string, bool) {
	inner, opens := strings.CutPrefix(text, opener)
	inner, closes := strings.CutSuffix(inner, closer)
	if !opens || !closes {
		return text, false
	}
	return inner, true
}

// parseIndex returns text as an array index, or -1.
func parseIndex(text string) int {
	if !isInteger(text) {
		return -1
	}
	index, err := strconv.ParseInt(text, 10, 32)
	if err != nil || index < 0 {
		return -1
	}
	return int(index)
}

// isInteger reports whether text is digits, after any sign.
func isInteger(text string) bool {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		text = text[1:]
	}
	for i := range len(text) {
		if text[i]-'0' > 9 {
			return false
		}
	}
	return text != ""
}
