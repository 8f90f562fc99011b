package xmljson

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
)

// declarationBytes is how far into a document its declared encoding is looked for.
const declarationBytes = 1024

var declaration = regexp.MustCompile(`^\s*<\?xml\s[^>]*?encoding\s*=\s*["']([^"']*)["']`)

// toUTF8 decodes a document, and drops its byte order mark.
func toUTF8(doc []byte) ([]byte, error) {
	name, from, err := encodingOf(doc)
	if err != nil {
		return nil, err
	}
	if from != unicode.UTF8 { // which the parser checks
		text, err := from.NewDecoder().Bytes(doc)
		if err != nil || !faithful(from, doc, text) {
			return nil, fmt.Errorf("the XML has bytes that are not %s; correct its encoding", name)
		}
		doc = text
	}
	return bytes.TrimPrefix(doc, []byte("\ufeff")), nil
}

// encodingOf follows appendix F of the XML standard: the first bytes, then the declaration.
func encodingOf(doc []byte) (name string, from encoding.Encoding, err error) {
	name = "UTF-8"
	switch string(doc[:min(2, len(doc))]) {
	case "\xff\xfe", "<\x00":
		name = "UTF-16LE"
	case "\xfe\xff", "\x00<":
		name = "UTF-16BE"
	default:
		// What says UTF-16 in single bytes has been saved as UTF-8 since.
		match := declaration.FindSubmatch(doc[:min(declarationBytes, len(doc))])
		if match != nil && !strings.HasPrefix(strings.ToUpper(string(match[1])), "UTF-16") {
			name = string(match[1])
		}
	}
	if from, err = htmlindex.Get(name); err != nil {
		return "", nil, fmt.Errorf("the XML declares the unknown encoding %q; convert it to UTF-8", name)
	}
	return name, from, nil
}

// faithful reports whether any U+FFFD in text was in doc, for a decoder also writes
// one for what it cannot read.
func faithful(from encoding.Encoding, doc, text []byte) bool {
	if !bytes.Contains(text, []byte(string(utf8.RuneError))) {
		return true
	}
	again, err := from.NewEncoder().Bytes(text)
	return err == nil && bytes.Equal(again, doc)
}
