package regex

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/rangetable"
)

// maxWideClasses bounds the parts of a pattern that take milliseconds or kilobytes to compile.
const maxWideClasses = 256

// wordTable is \w as Unicode Technical Standard #18 defines it.
var wordTable = sync.OnceValue(func() *unicode.RangeTable {
	return rangetable.Merge(unicode.L, unicode.Nl, unicode.Other_Alphabetic, unicode.Other_Lowercase,
		unicode.Other_Uppercase, unicode.M, unicode.Nd, unicode.Pc, unicode.Join_Control)
})

var wordRanges = sync.OnceValue(func() []rune { return rangesOf(wordTable()) })

// perlClasses has \d and its kind, as they would be written between brackets.
var perlClasses = sync.OnceValue(func() map[string]string {
	classes := map[string]string{}
	for name, ranges := range map[string][]rune{`\d`: rangesOf(unicode.Nd), `\s`: rangesOf(unicode.White_Space), `\w`: wordRanges()} {
		var in, out strings.Builder
		next := rune(0)
		for i := 0; i < len(ranges); i += 2 {
			fmt.Fprintf(&in, `\x{%x}-\x{%x}`, ranges[i], ranges[i+1])
			fmt.Fprintf(&out, `\x{%x}-\x{%x}`, next, ranges[i]-1)
			next = ranges[i+1] + 1
		}
		fmt.Fprintf(&out, `\x{%x}-\x{%x}`, next, unicode.MaxRune)
		classes[name], classes[strings.ToUpper(name)] = in.String(), out.String()
	}
	return classes
})

// rangesOf returns pairs of first and last runes, as package syntax keeps a class.
func rangesOf(table *unicode.RangeTable) (ranges []rune) {
	rangetable.Visit(table, func(r rune) {
		if n := len(ranges); n > 0 && ranges[n-1] == r-1 {
			ranges[n-1] = r
		} else {
			ranges = append(ranges, r, r)
		}
	})
	return ranges
}

var (
	outerToken = regexp.MustCompile(`^(?s:\\Q.*?(?:\\E|$)|\\u[[:xdigit:]]{4}|\\b\{[a-z-]+\}|\\.|\[\^?\]?|.)`)
	innerToken = regexp.MustCompile(`^(?s:\\u[[:xdigit:]]{4}|\\.|\[:\^?[a-z]+:\]|&&|--|~~|.)`)
)

// translate gives package syntax the pattern that Rust would see in expr. It refuses
// what the two would both accept, but with different meanings.
func translate(expr string) (string, error) {
	if !utf8.ValidString(expr) {
		return "", &syntax.Error{Code: syntax.ErrInvalidUTF8, Expr: strings.ToValidUTF8(expr, "?")}
	}
	var out strings.Builder
	tokens, wide := outerToken, 0
	for rest := expr; rest != ""; {
		token := tokens.FindString(rest)
		rest = rest[len(token):]
		inClass := tokens == innerToken
		class, isPerl := perlClasses()[token]
		if isPerl || token == `\p` || token == `\P` || strings.HasPrefix(token, "[^") || inClass && token == "-" && startsWide(rest) {
			if wide++; wide > maxWideClasses {
				return "", fmt.Errorf(`it has more than %d classes that reach beyond ASCII, such as \w or [^a]; write [0-9] for \d, or a count for a repeat`, maxWideClasses)
			}
		}
		switch {
		case isPerl && inClass:
			token = class
		case isPerl:
			token = "[" + class + "]"
		case token == `\u` && strings.HasPrefix(rest, "{"):
			token = `\x`
		case token != `\u` && strings.HasPrefix(token, `\u`):
			token = `\x{` + token[2:] + "}"
		case token == `\<`, token == `\>`, strings.HasPrefix(token, `\b{`):
			return "", fmt.Errorf("`%s` is not supported; write \\b for the edge of a word, and < or > without a backslash", token)
		case inClass && (token == "[" || token == "&&" || token == "--" || token == "~~"):
			return "", fmt.Errorf("classes cannot be nested or combined with `%s`; to match that character, put a backslash before it", token)
		case inClass && token == "]":
			tokens = outerToken
		case !inClass && token[0] == '[':
			tokens = innerToken
		}
		out.WriteString(token)
	}
	return out.String(), nil
}

// startsWide reports whether the rune at the front of s may be beyond ASCII.
func startsWide(s string) bool { return s != "" && (s[0] == '\\' || s[0] > unicode.MaxASCII) }
