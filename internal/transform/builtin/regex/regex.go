// Package regex says whether a regular expression matches, and nothing more. That
// lets it use a lazy DFA behind a prefilter, which is tens of times faster than
// package regexp, and lets a search be interrupted.
//
// The syntax is package regexp's, but \d, \s, \w and \b know Unicode, as they do in
// Rust. A byte that is not UTF-8 is read as U+FFFD.
package regex

import (
	"context"
	"errors"
	"fmt"
	"regexp/syntax"
	"strings"
	"unicode/utf8"
)

const (
	maxPatternBytes = 64 << 10
	maxInstructions = 100_000
)

// Pattern is a compiled expression. It is safe for concurrent use.
type Pattern struct {
	prog     *syntax.Prog
	anchored bool // a match starts at the beginning of the text
	tail     int  // a match lies within this many bytes of the end, or it is unbounded
	alphabet alphabet
	filter   *prefilter // nil if none would pay
}

// Compile parses expr.
func Compile(expr string) (*Pattern, error) {
	if len(expr) > maxPatternBytes {
		return nil, fmt.Errorf("it is longer than the limit of %d KiB", maxPatternBytes>>10)
	}
	translated, err := translate(expr)
	if err != nil {
		return nil, err
	}
	tree, err := syntax.Parse(translated, syntax.Perl)
	if err != nil {
		return nil, explain(expr, err)
	}
	if instructions(tree) > maxInstructions {
		return nil, fmt.Errorf("with its repeats written out, it has more than %d parts; use smaller counts", maxInstructions)
	}
	tree = trimFront(tree.Simplify())
	prog, err := syntax.Compile(tree)
	if err != nil {
		return nil, err
	}
	p := &Pattern{prog: prog, anchored: prog.StartCond()&syntax.EmptyBeginText != 0, tail: unbounded, alphabet: newAlphabet(prog)}
	if parts := sequence(tree); parts[len(parts)-1].Op == syntax.OpEndText {
		p.tail = width(tree)
	}
	// An anchored search is over in a few steps, unless it has a loop to wander in.
	if filter := newPrefilter(tree); filter != nil && p.tail == unbounded && (!p.anchored || filter.reach == unbounded) {
		p.filter = filter
	}
	return p, nil
}

// explain words a syntax error in terms of what the user wrote.
func explain(expr string, err error) error {
	bad, ok := errors.AsType[*syntax.Error](err)
	if !ok {
		return err
	}
	if !strings.Contains(expr, bad.Expr) {
		bad.Expr = expr
	}
	return fmt.Errorf("%s in `%.80s`", bad.Code, bad.Expr)
}

// Matcher searches for one pattern, and remembers up to a few MiB of what it has
// worked out. It is not safe for concurrent use.
type Matcher struct{ dfa }

// NewMatcher returns a matcher that has yet to learn anything.
func (p *Pattern) NewMatcher() *Matcher {
	m := &Matcher{dfa{Pattern: p, seen: make([]bool, len(p.prog.Inst))}}
	m.forget()
	return m
}

// strideBytes is how far the DFA runs before it offers the text back to the prefilter.
const strideBytes = 32

// Match reports whether the pattern matches anywhere in text. It fails with ctx's
// error, or with errTooCostly.
func (m *Matcher) Match(ctx context.Context, text []byte) (bool, error) {
	m.work = 0
	at := runeStart(text, len(text)-m.tail, 0)
	state, first := m.startAt(text, at), true
	for state > lastFinal && at < len(text) {
		until := len(text)
		if m.filter != nil && m.idle(state) {
			hit := m.filter.find(text[at:], first)
			if hit < 0 {
				return false, nil
			}
			hit += at
			if start := runeStart(text, hit-m.filter.reach, at); start > at {
				at, state = start, m.startAt(text, start)
			}
			until, first = min(until, hit+strideBytes), false
		} else if m.filter != nil {
			until = min(until, at+strideBytes)
		}
		var err error
		if state, at, err = m.run(ctx, state, text, at, until); err != nil {
			return false, err
		}
	}
	return m.accepts(state), nil
}

// runeStart returns the start of the rune that has the byte at i, or floor if that is later.
func runeStart(text []byte, i, floor int) int {
	if i <= floor || i == len(text) {
		return max(i, floor)
	}
	for start := i; start >= floor && start > i-utf8.UTFMax; start-- {
		if utf8.RuneStart(text[start]) {
			return start
		}
	}
	return i // a stray continuation byte
}
