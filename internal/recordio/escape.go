package recordio

import (
	"encoding/hex"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"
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

// escapeJSON escapes the controls that JSON allows in a string, DEL and C1, from out[start] on.
func escapeJSON(out []byte, start int) []byte {
	text := string(out[start:])
	out = out[:start]
	for _, r := range text {
		if r >= '\x7f' && unicode.IsControl(r) {
			out = hex.AppendEncode(append(out, `\u00`...), []byte{byte(r)})
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return out
}

// cutLine ends out[start:] with an ellipsis if it takes more than one line of so many columns.
func cutLine(out []byte, start, columns int) []byte {
	const tabStop = 8
	column, keep, state := 0, start, -1
	for rest := out[start:]; len(rest) > 0; {
		var cluster []byte
		var width int
		cluster, rest, width, state = uniseg.FirstGraphemeCluster(rest, state)
		if cluster[0] == '\t' {
			width = tabStop - column%tabStop
		}
		if column += width; column > columns || cluster[len(cluster)-1] == '\n' {
			return append(out[:keep], "…"...)
		} else if column < columns {
			keep = len(out) - len(rest)
		}
	}
	return out
}
