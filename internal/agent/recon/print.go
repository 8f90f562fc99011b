package recon

import (
	"encoding/base64"
	"slices"
	"unicode/utf8"

	"github.com/leatstream/leat/internal/jsontree"
)

// String returns the value's canonical text.
func (v Value) String() string { return string(Append(make([]byte, 0, 64), v)) }

// Append appends the canonical text of v: one line, without markup or exponents.
func Append(dst []byte, v Value) []byte {
	switch v.kind {
	case KindText:
		return AppendText(dst, v.text)
	case KindData:
		return base64.StdEncoding.AppendEncode(append(dst, '%'), []byte(v.text))
	case KindRecord:
		return appendRecord(dst, v.items)
	}
	return append(dst, v.text...)
}

// AppendText appends the canonical form of Text(text).
func AppendText(dst []byte, text string) []byte {
	if isBare(text) {
		return append(dst, text...)
	}
	return jsontree.AppendString(dst, text) // Recon has all of JSON's escapes
}

// isBare reports whether text needs no quotes. Swim's Python client reads only ASCII without them,
// and null has them so that no reader takes it for JSON's.
func isBare(text string) bool {
	for i, r := range text {
		if r >= utf8.RuneSelf || !isLetter(r) && (i == 0 || !continuesName(r)) {
			return false
		}
	}
	return text != "" && text != "true" && text != "false" && text != "null"
}

func isAttr(item Item) bool { return item.IsAttr }

// appendRecord prints attributes outside braces, since inside them they would start a record of their own.
func appendRecord(dst []byte, items []Item) []byte {
	if len(items) == 0 {
		return append(dst, "{}"...)
	}
	for len(items) > 0 {
		n := slices.IndexFunc(items, isAttr)
		switch {
		case n == 0:
			dst, n = appendAttr(dst, &items[0]), 1
			if len(items) == 2 && isScalar(&items[1]) {
				if items[0].Value.kind == KindExtant {
					dst = append(dst, ' ')
				}
				return Append(dst, items[1].Value)
			}
		case n < 0:
			n = len(items)
			fallthrough
		default:
			dst = append(appendItems(append(dst, '{'), items[:n]), '}')
		}
		items = items[n:]
	}
	return dst
}

func isEmpty(item Item) bool { return item.IsPlain() && item.Value.kind == KindExtant }

func isScalar(item *Item) bool {
	return item.IsPlain() && item.Value.kind != KindRecord && item.Value.kind != KindExtant
}

func appendAttr(dst []byte, attr *Item) []byte {
	dst = AppendText(append(dst, '@'), attr.Key.text)
	switch items := attr.Value.items; {
	case attr.Value.kind == KindExtant:
		return dst
	case isBlock(items) && !slices.ContainsFunc(items, isAttr) && !slices.ContainsFunc(items, isEmpty): // Swim takes those only in braces
		return append(appendItems(append(dst, '('), items), ')')
	}
	return append(Append(append(dst, '('), attr.Value), ')')
}

func appendItems(dst []byte, items []Item) []byte {
	for i := range items {
		item := &items[i]
		if !item.IsPlain() {
			dst = append(Append(dst, item.Key), ':')
		}
		dst = Append(dst, item.Value)
		if i < len(items)-1 || isEmpty(*item) {
			dst = append(dst, ',')
		}
	}
	return dst
}

// AppendAfterAttr appends a value, given as its canonical text, after an attribute that ends in a parenthesis,
// so that Block gives it back from the items that follow the attribute.
func AppendAfterAttr[T string | []byte](dst []byte, canonical T) []byte {
	if needsBraces(canonical) {
		return append(append(append(dst, '{'), canonical...), '}')
	}
	return append(dst, canonical...)
}

// needsBraces reports whether a canonical text is that of an empty record, or one of a single plain value.
func needsBraces[T string | []byte](text T) bool {
	if len(text) == 0 || text[0] != '{' {
		return false
	}
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{' || c == '(':
			depth++
		case c == '}' || c == ')':
			depth--
		case depth == 0, depth == 1 && c == ':':
			return false
		case depth == 1 && c == ',':
			return string(text) == "{,}"
		}
	}
	return true
}
