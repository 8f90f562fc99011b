package recon

import (
	"encoding/base64"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// scalar reads text, a number, a boolean or data. It is absent if none comes next.
func (s *Scanner) scalar() Value {
	switch c := s.peek(); {
	case c == '"' || c == '\'':
		return Value{kind: KindText, text: s.quoted()}
	case c == '-' || isDigit(c):
		return s.number()
	case c == '%':
		return s.data()
	}
	switch name := s.Identifier(); name {
	case "":
		return Value{}
	case "true", "false":
		return Value{kind: KindBool, text: name}
	default:
		return Value{kind: KindText, text: name}
	}
}

// Name reads an identifier or quoted text.
func (s *Scanner) Name() string {
	if c := s.peek(); c == '"' || c == '\'' {
		return s.quoted()
	}
	name := s.Identifier()
	if name == "" {
		s.Expected("a name")
	}
	return name
}

// Identifier reads an identifier, if one comes next.
func (s *Scanner) Identifier() string {
	start := s.at
	for s.at < len(s.text) {
		r, size := utf8.DecodeRuneInString(s.Rest())
		if r == utf8.RuneError && size == 1 || !isLetter(r) && (s.at == start || !continuesName(r)) {
			break
		}
		s.at += size
	}
	return s.text[start:s.at]
}

// letters are those beyond ASCII, which Recon has from XML.
var letters = &unicode.RangeTable{
	R16: []unicode.Range16{
		{Lo: 0xC0, Hi: 0xD6, Stride: 1}, {Lo: 0xD8, Hi: 0xF6, Stride: 1}, {Lo: 0xF8, Hi: 0x2FF, Stride: 1},
		{Lo: 0x370, Hi: 0x37D, Stride: 1}, {Lo: 0x37F, Hi: 0x1FFF, Stride: 1}, {Lo: 0x200C, Hi: 0x200D, Stride: 1},
		{Lo: 0x2070, Hi: 0x218F, Stride: 1}, {Lo: 0x2C00, Hi: 0x2FEF, Stride: 1}, {Lo: 0x3001, Hi: 0xD7FF, Stride: 1},
		{Lo: 0xF900, Hi: 0xFDCF, Stride: 1}, {Lo: 0xFDF0, Hi: 0xFFFD, Stride: 1},
	},
	R32: []unicode.Range32{{Lo: 0x10000, Hi: 0xEFFFF, Stride: 1}},
}

func isLetter(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || r == '_' || r >= utf8.RuneSelf && unicode.Is(letters, r)
}

// continuesName reports whether r is one of the other characters that may follow an identifier's first letter.
func continuesName(r rune) bool {
	return '0' <= r && r <= '9' || r == '-' || r == 0xB7 || 0x300 <= r && r <= 0x36F || r == 0x203F || r == 0x2040
}

func isDigit(c byte) bool    { return '0' <= c && c <= '9' }
func isHexDigit(c byte) bool { return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'f' }
func isBase64(c byte) bool {
	return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z' || c == '+' || c == '/' || c == '='
}

func (s *Scanner) span(has func(byte) bool) string {
	start := s.at
	for s.at < len(s.text) && has(s.text[s.at]) {
		s.at++
	}
	return s.text[start:s.at]
}

func (s *Scanner) digits(has func(byte) bool) {
	if s.span(has) == "" {
		s.Expected("a digit")
	}
}

func (s *Scanner) number() Value {
	start, read := s.at, decimal
	s.Take('-')
	if strings.HasPrefix(s.Rest(), "0x") {
		s.at, read = s.at+2, hexadecimal
		s.digits(isHexDigit)
	} else {
		if !s.Take('0') {
			s.digits(isDigit)
		}
		if s.Take('.') {
			s.digits(isDigit)
		}
		if s.Take('e') || s.Take('E') {
			_ = s.Take('+') || s.Take('-')
			s.digits(isDigit)
		}
	}
	if s.err != nil {
		return Value{}
	}
	v, err := s.padding.read(s.text[start:s.at], read)
	if err != nil {
		s.fail(err)
	}
	return v
}

func (s *Scanner) data() Value {
	s.at++
	start := s.at
	b, err := base64.StdEncoding.DecodeString(s.span(isBase64))
	if err != nil {
		s.at = start
		s.Expected("base64 with its padding")
	}
	return Data(b)
}

func (s *Scanner) quoted() string {
	quote := s.peek()
	s.at++
	text := s.characters(func(c byte) bool { return c == quote || c < ' ' })
	if !s.Take(quote) {
		s.Expected("a closing quote")
	}
	return text
}

// characters reads text and its escapes, up to a byte that ends it.
func (s *Scanner) characters(ends func(byte) bool) string {
	var unescaped []byte
	for start := s.at; ; {
		switch c := s.peek(); {
		case s.at == len(s.text) || ends(c):
			if unescaped == nil {
				return s.text[start:s.at]
			}
			return string(unescaped) + s.text[start:s.at]
		case c == '\\':
			unescaped = append(unescaped, s.text[start:s.at]...)
			unescaped = utf8.AppendRune(unescaped, s.escape())
			start = s.at
		case c < utf8.RuneSelf:
			s.at++
		default:
			_, size := utf8.DecodeRuneInString(s.Rest())
			if size == 1 {
				s.Expected("UTF-8")
				return ""
			}
			s.at += size
		}
	}
}

func (s *Scanner) escape() rune {
	if r, ok := codeUnit(s.Rest()); ok {
		s.at += codeUnitLen
		low, _ := codeUnit(s.Rest())
		if pair := utf16.DecodeRune(r, low); pair != utf8.RuneError {
			s.at += codeUnitLen
			return pair
		}
		return r // half a pair is encoded as U+FFFD
	}
	s.at++
	i := strings.IndexByte(`"'\/@{}[]bfnrt`, s.peek())
	if i < 0 {
		s.Expected(`an escape such as \n or \u00e5`)
		return 0
	}
	s.at++
	return rune("\"'\\/@{}[]\b\f\n\r\t"[i])
}

const codeUnitLen = len(`\u0000`)

func codeUnit(text string) (rune, bool) {
	if len(text) < codeUnitLen || !strings.HasPrefix(text, `\u`) {
		return 0, false
	}
	n, err := strconv.ParseUint(text[2:codeUnitLen], 16, 16)
	return rune(n), err == nil
}
