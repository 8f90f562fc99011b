package spec

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxURIBytes is the length of the longest node URI, in its canonical spelling.
const MaxURIBytes = 1024

// Canonical returns the one spelling of a node URI: it begins with a slash, and has escapes
// such as %2F only for what escape escapes.
func Canonical(uri string) string {
	if !strings.HasPrefix(uri, "/") {
		uri = "/" + uri
	}
	if len(uri) > 3*MaxURIBytes { // too long in every spelling
		return uri
	}
	if !strings.ContainsFunc(uri, func(r rune) bool { return r != '/' && needsEscape(r) }) {
		return uri
	}
	segments := strings.Split(uri, "/")
	for i, segment := range segments {
		segments[i] = escape(unescape(segment))
	}
	return strings.Join(segments, "/")
}

// escape makes one segment of a URI of any text. It escapes / ? # % " \, spaces, control
// characters and bytes that are not UTF-8.
func escape(text string) string {
	if !strings.ContainsFunc(text, needsEscape) {
		return text
	}
	var out []byte
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if needsEscape(r) {
			for _, b := range []byte(text[:size]) {
				out = fmt.Appendf(out, "%%%02X", b)
			}
		} else {
			out = append(out, text[:size]...)
		}
		text = text[size:]
	}
	return string(out)
}

// needsEscape decides how stored keys are spelled, so it uses no table that Unicode may add to.
func needsEscape(r rune) bool {
	switch r {
	case '/', '?', '#', '%', '"', '\\', ' ', utf8.RuneError:
		return true
	}
	return unicode.IsControl(r)
}

// unescape takes a % that begins no escape for itself, as browsers do.
func unescape(segment string) string {
	out := make([]byte, 0, len(segment))
	for i := 0; i < len(segment); i++ {
		b := segment[i]
		if b == '%' && i+2 < len(segment) {
			if code, err := strconv.ParseUint(segment[i+1:i+3], 16, 8); err == nil {
				b, i = byte(code), i+2
			}
		}
		out = append(out, b)
	}
	return string(out)
}
