package recordio

import (
	"encoding/hex"
	"unicode"
	"unicode/utf8"
)

// AppendEscaped appends text in a form that cannot command a terminal. Control
// characters other than tab and newline, and bytes that are not UTF-8, become \xNN.
func AppendEscaped(out, text []byte) []byte {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if unicode.IsControl(r) && r != '\t' && r != '\n' || r == utf8.RuneError && size == 1 {
			size = 1 // what follows the first byte of a longer control is invalid in its turn
			out = hex.AppendEncode(append(out, `\x`...), text[:1])
		} else {
			out = append(out, text[:size]...)
		}
		text = text[size:]
	}
	return out
}
