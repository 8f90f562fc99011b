package recon

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// Parse reads a document, after any byte order mark. The value may point into text.
func Parse(text string) (Value, error) {
	s := Scan(strings.TrimPrefix(text, "\ufeff"))
	v := s.Block()
	if s.End(); s.err != nil {
		return Value{}, s.err
	}
	if err := v.Check(); err != nil {
		return Value{}, err
	}
	return v, nil
}

// Footprint is about the most memory that parsing a text can take, as Recon or as JSON, beside copies of it.
func Footprint(text string) int {
	const itemBytes = 512 // with its share of a slice that grows, or a number's zeros
	items := 0
	for _, opener := range []string{",", ";", "\n", "\r", "@", "{", "["} {
		items += strings.Count(text, opener)
	}
	return min(items, maxScanItems) * itemBytes
}

// A Scanner reads a text piece by piece, for a format that is built on Recon. After its first error it reads nothing.
//
// It leaves room for an envelope around a key and a value that are each at the limits, and so does not replace Value.Check.
type Scanner struct {
	text    string
	at      int
	depth   int
	count   int
	padding padding
	pending []Item // of the records that are still open
	err     error
}

const (
	maxScanDepth = MaxDepth + 4
	maxScanItems = 2*MaxItems + 64
)

// Scan returns a Scanner at the start of text.
func Scan(text string) Scanner { return Scanner{text: text} }

// Err returns the first error.
func (s *Scanner) Err() error { return s.err }

// Rest returns what has not been read.
func (s *Scanner) Rest() string { return s.text[s.at:] }

// Skip passes over n bytes of Rest.
func (s *Scanner) Skip(n int) { s.at += n }

// Take reads c, if it comes next.
func (s *Scanner) Take(c byte) bool {
	if s.at == len(s.text) || s.text[s.at] != c {
		return false
	}
	s.at++
	return true
}

// peek returns the next byte, or zero at the end.
func (s *Scanner) peek() byte {
	if s.at == len(s.text) {
		return 0
	}
	return s.text[s.at]
}

// Spaces passes over spaces and tabs.
func (s *Scanner) Spaces() {
	for s.Take(' ') || s.Take('\t') { //nolint:revive // Take does the work
	}
}

// Blank passes over spaces, line ends and comments.
func (s *Scanner) Blank() {
	for {
		switch s.peek() {
		case ' ', '\t', '\r', '\n':
			s.at++
		case '#':
			for s.at < len(s.text) && s.peek() != '\n' && s.peek() != '\r' {
				s.at++
			}
		default:
			return
		}
	}
}

// Separator reads what parts one item from the next, if it comes next.
func (s *Scanner) Separator() bool {
	s.Spaces()
	c := s.peek()
	return s.Take(',') || s.Take(';') || c == '\n' || c == '\r' || c == '#'
}

// End fails unless the rest is blank.
func (s *Scanner) End() {
	if s.Blank(); s.at < len(s.text) {
		s.Expected("nothing more (text with spaces or signs needs quotes)")
	}
}

// Expected fails, saying what should have come next.
func (s *Scanner) Expected(what string) {
	if s.err != nil {
		return
	}
	found := "the end"
	if r, size := utf8.DecodeRuneInString(s.Rest()); r == utf8.RuneError && size == 1 {
		found = fmt.Sprintf("the byte %#02x", s.peek())
	} else if size > 0 {
		found = fmt.Sprintf("%q", r)
	}
	s.fail(fmt.Errorf("not Recon: found %s at character %d, but expected %s", found, 1+utf8.RuneCountInString(s.text[:s.at]), what))
}

// fail moves to the end of the text, which ends every loop.
func (s *Scanner) fail(err error) {
	if s.err == nil {
		s.err = err
	}
	s.at = len(s.text)
}
