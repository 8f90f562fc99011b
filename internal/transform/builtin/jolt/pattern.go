package jolt

import (
	"strings"
	"unicode/utf8"
)

// A pattern is the texts before, between and after the stars of a key.
type pattern []string

func parsePattern(w word) pattern {
	var p pattern
	for {
		star := strings.IndexByte(w.syntax, '*')
		if star < 0 {
			return append(p, w.text)
		}
		p, w = append(p, w.text[:star]), w.from(star+1)
	}
}

func (p pattern) captures() int { return max(0, len(p)-1) }

// match appends to captures what each star stands for: as little as it can, but at
// least one character. Taking each text at its first chance never loses a match, so
// there is no backtracking.
func (p pattern) match(name string, captures []string) ([]string, bool) {
	rest, ok := enclosed(name, p[0], p[len(p)-1])
	if !ok {
		return captures, false
	}
	for _, between := range p[1 : len(p)-1] {
		_, first := utf8.DecodeRuneInString(rest)
		at := strings.Index(rest[first:], between)
		if at < 0 || rest == "" {
			return captures, false
		}
		captures, rest = append(captures, rest[:first+at]), rest[first+at+len(between):]
	}
	return append(captures, rest), rest != ""
}

// cost is the most steps that a pattern's match can take. A search for a long text
// may compare all of it at every position.
func (k *key) cost(name string) int {
	return 1 + min(len(k.pattern), len(name)) + len(name)/bytesPerStep*(1+len(k.name)/64)
}
