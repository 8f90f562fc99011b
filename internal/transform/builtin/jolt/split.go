package jolt

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"
)

const maxRegexBytes = 1024

// A splitter finds the separators of split: literal text, or matches of a regex.
type splitter struct {
	pattern string
	broken  bool // in Java too, where that gives no result
	literal string
	atStart *regexp.Regexp
	later   *regexp.Regexp // starts one character early, so that ^ and \b see what came before
	size    int            // of the regex's program, and so the most work for one character
}

var ignoresCase = regexp.MustCompile(`\(\?[a-zA-Z]*i`)

// newSplitter pays for each stage of the work beforehand.
func newSplitter(pattern string, pay func(steps int) error) (*splitter, error) {
	s := &splitter{pattern: pattern}
	if len(pattern) > maxRegexBytes {
		return nil, fmt.Errorf("the pattern of a split is longer than %d bytes", maxRegexBytes)
	}
	if pattern != "" && regexp.QuoteMeta(pattern) == pattern {
		s.literal = pattern
		return s, nil
	}
	cost := 1024 * len(pattern)
	if ignoresCase.MatchString(pattern) {
		cost += 1 << 19 * strings.Count(pattern, "-") // a range is folded a character at a time
	}
	if err := pay(cost); err != nil {
		return nil, err
	}
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return s.refuse(err)
	}
	if parsed.Op == syntax.OpLiteral && parsed.Flags&syntax.FoldCase == 0 {
		s.literal = string(parsed.Rune)
		return s, nil
	}
	s.size = programSize(parsed)
	if err := pay(128 * s.size); err != nil {
		return nil, err
	}
	if s.atStart, err = regexp.Compile(pattern); err == nil {
		s.later, err = regexp.Compile(`(?s:.)(?:` + pattern + `)`)
	}
	if err != nil {
		return nil, errUnsupported(pattern, err)
	}
	return s, nil
}

// refuse tells a pattern that is no regex at all from one that needs what Go's lack.
func (s *splitter) refuse(err error) (*splitter, error) {
	if mistake, ok := errors.AsType[*syntax.Error](err); ok {
		switch mistake.Code {
		case syntax.ErrMissingBracket, syntax.ErrMissingParen, syntax.ErrUnexpectedParen,
			syntax.ErrMissingRepeatArgument, syntax.ErrTrailingBackslash:
			s.broken = true
			return s, nil
		}
	}
	return nil, errUnsupported(s.pattern, err)
}

func errUnsupported(pattern string, cause error) error {
	return fmt.Errorf("split takes RE2 syntax, without look-around or back-references, and cannot use %.80q: %v", pattern, cause)
}

func programSize(re *syntax.Regexp) int {
	size := 1
	if re.Op == syntax.OpLiteral {
		size = len(re.Rune)
	}
	for _, sub := range re.Sub {
		size += programSize(sub)
	}
	return size * max(1, re.Min, re.Max)
}

// fixedSplit is split with a pattern that is written in the spec.
func (c *compiler) fixedSplit(pattern string) (function, error) {
	s, err := newSplitter(pattern, c.spend)
	return func(r *Runner, args []member) *node { return s.apply(r, args) }, err
}

func split(r *Runner, args []member) *node {
	if args = spread(args); len(args) < 2 {
		return nil
	}
	pattern, ok := r.text(args[0].Value)
	if !ok {
		return nil
	}
	if r.splitter == nil || r.splitter.pattern != pattern {
		var err error
		if r.splitter, err = newSplitter(pattern, func(steps int) error { r.spend(steps); return nil }); err != nil {
			panic(abandoned{err})
		}
	}
	return r.splitter.apply(r, args)
}

func (s *splitter) apply(r *Runner, args []member) *node {
	if len(args) < 2 || s.broken {
		return nil
	}
	if head, list := headAndList(args); head != nil {
		return r.convertAll(list, s.split)
	}
	return s.split(r, args[1].Value)
}

// split drops empty parts at the end, and one that an empty match would make at the start.
func (s *splitter) split(r *Runner, value *node) *node {
	text, ok := r.text(value)
	if !ok {
		return nil
	}
	parts, done := r.arena.Array(), 0
	for from := 0; from <= len(text); {
		start, end := s.find(r, text, from)
		if start < 0 {
			break
		}
		if end > 0 {
			r.arena.Push(parts, r.arena.String(text[done:start]))
		}
		if done, from = end, end; start == end {
			_, width := utf8.DecodeRuneInString(text[end:])
			from += max(1, width)
		}
	}
	r.arena.Push(parts, r.arena.String(text[done:]))
	for i := parts.Len() - 1; text != "" && i >= 0 && parts.At(i).Text() == ""; i-- {
		parts.Members()[i].Value = nil
	}
	r.prune(parts)
	return parts
}

// find returns the first separator from that offset on, or a negative start.
func (s *splitter) find(r *Runner, text string, from int) (start, end int) {
	r.spend(1)
	if s.literal != "" {
		if start = strings.Index(text[from:], s.literal); start < 0 {
			return -1, -1
		}
		return from + start, from + start + len(s.literal)
	}
	re := s.atStart
	if from > 0 {
		_, width := utf8.DecodeLastRuneInString(text[:from])
		re, from = s.later, from-width
	}
	match := re.FindReaderIndex(&meteredReader{r, text[from:], 2 + s.size})
	if match == nil {
		return -1, -1
	}
	if start = from + match[0]; re == s.later {
		_, width := utf8.DecodeRuneInString(text[start:])
		start += width
	}
	return start, from + match[1]
}

// meteredReader pays for each character that a regex reads. Each search is linear,
// but may read far past its match, so all of them together need not be.
type meteredReader struct {
	runner *Runner
	text   string
	steps  int
}

func (m *meteredReader) ReadRune() (rune, int, error) {
	if m.text == "" {
		return 0, 0, io.EOF
	}
	m.runner.spend(m.steps)
	c, width := utf8.DecodeRuneInString(m.text)
	m.text = m.text[width:]
	return c, width, nil
}
