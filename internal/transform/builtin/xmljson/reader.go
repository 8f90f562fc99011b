package xmljson

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
)

const (
	// maxDepth leaves room within jsontree.MaxDepth for an array at every level.
	maxDepth      = 400
	maxAttributes = 10_000
)

var attributeDefault = regexp.MustCompile(`<!ATTLIST[^>"']*["']`)

// reader yields the tokens of one document, with their prefixes as written. It makes the
// checks that package xml leaves out, which never reads a DTD or expands an entity.
type reader struct {
	doc     []byte
	decoder *xml.Decoder
	open    []xml.Name
	rooted  bool
}

func newReader(doc []byte) (*reader, error) {
	doc, err := toUTF8(doc)
	if err != nil {
		return nil, err
	}
	decoder := xml.NewDecoder(bytes.NewReader(doc))
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	return &reader{doc: doc, decoder: decoder}, nil
}

// next returns a token and the text that it was read from, or io.EOF after a whole document.
func (r *reader) next() (token xml.Token, source []byte, err error) {
	start := r.decoder.InputOffset()
	if countAttributes(r.doc[start:]) > maxAttributes { // before the decoder holds them all
		return nil, nil, fmt.Errorf("an XML element has more than %d attributes", maxAttributes)
	}
	token, err = r.decoder.RawToken()
	if err != nil {
		return nil, nil, r.explain(err)
	}
	source = r.doc[start:r.decoder.InputOffset()]
	if half := findSurrogate(source); half != nil {
		return nil, nil, r.invalid("%.20s is half of a UTF-16 pair; write the whole character's number", half)
	}
	return token, source, r.check(token)
}

func (r *reader) explain(err error) error {
	bad, isSyntax := errors.AsType[*xml.SyntaxError](err)
	switch {
	case isSyntax && strings.Contains(bad.Msg, "entity"):
		return r.invalid("%.100s; only &amp; &lt; &gt; &apos; &quot; and numbers such as &#160; are known", bad.Msg)
	case isSyntax && strings.Contains(bad.Msg, "UTF-8"):
		return r.invalid("it is not UTF-8; convert it, or declare its encoding")
	case isSyntax:
		return r.invalid("%s", bad.Msg)
	case !errors.Is(err, io.EOF):
		return r.invalid("%s", strings.TrimPrefix(err.Error(), "xml: "))
	case len(r.open) > 0:
		return r.invalid("it ends inside <%s>", qualified(r.open[len(r.open)-1]))
	case !r.rooted:
		return r.invalid("it has no element")
	}
	return io.EOF
}

func (r *reader) check(token xml.Token) error {
	depth := len(r.open)
	switch t := token.(type) {
	case xml.StartElement:
		if depth == 0 && r.rooted {
			return r.invalid("<%s> follows the root element; send each document as a record of its own", qualified(t.Name))
		} else if depth == maxDepth {
			return fmt.Errorf("the XML is nested more than %d deep", maxDepth)
		}
		r.open, r.rooted = append(r.open, t.Name), true
	case xml.EndElement:
		if depth == 0 {
			return r.invalid("</%s> closes nothing", qualified(t.Name))
		} else if last := r.open[depth-1]; last != t.Name {
			return r.invalid("</%s> comes where </%s> should", qualified(t.Name), qualified(last))
		}
		r.open = r.open[:depth-1]
	case xml.CharData:
		if depth == 0 && !blank(t) {
			return r.invalid("it has text outside the root element")
		}
	case xml.Directive:
		if r.rooted || !bytes.HasPrefix(t, []byte("DOCTYPE")) {
			return r.invalid("<!%.20s is out of place", []byte(t))
		} else if attributeDefault.Match(t) {
			return errors.New("the XML's DOCTYPE gives attributes defaults, which are not applied; write them in the elements")
		}
	}
	return nil
}

func (r *reader) invalid(format string, args ...any) error {
	line, _ := r.decoder.InputPos()
	return fmt.Errorf("invalid XML at line %d: %s", line, fmt.Sprintf(format, args...))
}

// countAttributes counts those of the tag at the front of text, if there is one.
func countAttributes(text []byte) (n int) {
	if len(text) == 0 || text[0] != '<' || verbatim(text) {
		return 0
	}
	var quote byte
	for _, b := range text {
		switch {
		case b == quote:
			quote = 0
		case quote != 0:
		case b == '"', b == '\'':
			quote = b
			n++
		case b == '>':
			return n
		}
	}
	return n
}

// findSurrogate returns a reference in a token's source that package xml has read as U+FFFD.
func findSurrogate(source []byte) []byte {
	for rest := source; !verbatim(source); rest = rest[1:] {
		start := bytes.Index(rest, []byte("&#"))
		if start < 0 {
			break
		}
		rest = rest[start:]
		number, _, _ := bytes.Cut(rest[2:], []byte(";"))
		digits, base := number, 10
		if hex, ok := bytes.CutPrefix(number, []byte("x")); ok {
			digits, base = hex, 16
		}
		if r, err := strconv.ParseInt(string(digits), base, 32); err == nil && utf16.IsSurrogate(rune(r)) {
			return rest[:len(number)+len("&#;")]
		}
	}
	return nil
}

// verbatim reports whether text begins with CDATA, a comment or the like, where markup means nothing.
func verbatim(text []byte) bool {
	return bytes.HasPrefix(text, []byte("<!")) || bytes.HasPrefix(text, []byte("<?"))
}

func blank(text []byte) bool { return len(bytes.TrimLeft(text, " \t\r\n")) == 0 }

func qualified(name xml.Name) string {
	if name.Space == "" {
		return name.Local
	}
	return name.Space + ":" + name.Local
}

// IsName reports whether an element could have this name.
func IsName(name string) bool {
	token, err := xml.NewDecoder(strings.NewReader("<" + name + ">")).RawToken()
	start, ok := token.(xml.StartElement)
	return err == nil && ok && qualified(start.Name) == name
}
