package jsontree

import (
	"encoding/binary"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"
)

// Each of escapeLetters, after a backslash, stands for its twin in escapedBytes.
const (
	escapeLetters = `"\/bfnrt`
	escapedBytes  = "\"\\/\b\f\n\r\t"
)

// skipPlain returns the position of the first quote, backslash, control character
// or byte outside ASCII from at on, or the length of text. It tests eight at a time.
func skipPlain(text string, at int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	b := unsafe.Slice(unsafe.StringData(text), len(text))
	for ; at+8 <= len(b); at += 8 {
		w := binary.LittleEndian.Uint64(b[at:])
		// Flipping bit 1 moves the quote just above the control characters.
		if found := (w | ((w ^ 2*ones) - 0x21*ones) | ((w ^ '\\'*ones) - ones)) & highs; found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
	for at < len(b) && b[at]-' ' < utf8.RuneSelf-' ' && b[at] != '"' && b[at] != '\\' {
		at++
	}
	return at
}

// quoted reads a string whose opening quote is just before start.
func (p *parser) quoted(start int) (text string, plain bool, end int) {
	at := skipPlain(p.text, start)
	if at < len(p.text) && p.text[at] == '"' {
		return p.text[start:at], true, at + 1
	}
	return p.unusual(start, at)
}

// unusual reads the rest of a string from at, where it is no longer simple ASCII.
func (p *parser) unusual(start, at int) (text string, plain bool, end int) {
	for plain = true; ; at = skipPlain(p.text, at) {
		switch {
		case at < len(p.text) && p.text[at] == '"':
			if plain {
				return p.text[start:at], true, at + 1
			}
			return p.arena.unescape(p.text[start:at]), false, at + 1
		case at == len(p.text) || p.text[at] < ' ':
			p.expected(at, "a closing quote")
			return "", false, at
		case p.text[at] == '\\':
			_, size := readEscape(p.text[at:])
			if size == 0 {
				p.expected(at+1, `an escape such as \n or \u00e9`)
				return "", false, at
			}
			at, plain = at+size, false
		}
		for at < len(p.text) && p.text[at] >= utf8.RuneSelf {
			_, size := utf8.DecodeRuneInString(p.text[at:])
			if size == 1 {
				p.expected(at, "UTF-8")
				return "", false, at
			}
			at += size
		}
	}
}

// readEscape decodes the escape that text starts with. Its size is zero if there is none.
func readEscape(text string) (r rune, size int) {
	if len(text) < 2 || text[0] != '\\' {
		return 0, 0
	}
	if i := strings.IndexByte(escapeLetters, text[1]); i >= 0 {
		return rune(escapedBytes[i]), 2
	}
	if text[1] == 'u' && len(text) >= 6 {
		if code, err := strconv.ParseUint(text[2:6], 16, 16); err == nil {
			return rune(code), 6
		}
	}
	return 0, 0
}

// unescape decodes a string that is known to be well formed. Half a surrogate pair
// is encoded as if it were a character, so that AppendString can restore it.
func (a *Arena) unescape(raw string) string {
	text := a.bytes.take(len(raw), &a.size)[:0]
	for {
		at := strings.IndexByte(raw, '\\')
		if at < 0 {
			return view(append(text, raw...))
		}
		r, size := readEscape(raw[at:])
		text, raw = append(text, raw[:at]...), raw[at+size:]
		if utf16.IsSurrogate(r) {
			low, size := readEscape(raw)
			pair := utf16.DecodeRune(r, low)
			if pair == utf8.RuneError {
				text = append(text, 0xed, 0x80|byte(r>>6)&0x3f, 0x80|byte(r)&0x3f)
				continue
			}
			r, raw = pair, raw[size:]
		}
		text = utf8.AppendRune(text, r)
	}
}

// AppendString appends text as a JSON string. A byte that is not UTF-8 becomes U+FFFD.
func AppendString(dst []byte, text string) []byte {
	dst = append(dst, '"')
	for {
		at := skipPlain(text, 0)
		dst, text = append(dst, text[:at]...), text[at:]
		if text == "" {
			return append(dst, '"')
		}
		r, size := utf8.DecodeRuneInString(text)
		if size > 1 {
			dst = append(dst, text[:size]...)
		} else if i := strings.IndexByte(escapedBytes, text[0]); i >= 0 {
			dst = append(dst, '\\', escapeLetters[i])
		} else {
			if len(text) >= 3 && text[0] == 0xed && text[1]&0xe0 == 0xa0 && text[2]&0xc0 == 0x80 {
				r, size = 0xd000|rune(text[1]&0x3f)<<6|rune(text[2]&0x3f), 3
			}
			const hex = "0123456789abcdef"
			dst = append(dst, '\\', 'u', hex[r>>12], hex[r>>8&15], hex[r>>4&15], hex[r&15])
		}
		text = text[size:]
	}
}
