package regex

import (
	"context"
	"errors"
	"unicode/utf8"
)

const (
	// maxCacheBytes is how much a DFA may learn before it starts afresh.
	maxCacheBytes = 4 << 20
	// maxWork bounds the building of states for one text, in instructions visited.
	maxWork = 1 << 28
	// stateWork and stateBytes are what a state costs beyond its threads and its row.
	stateWork, stateBytes = 32, 64
)

// errTooCostly means that a text keeps leading a pattern into states that are new.
var errTooCostly = errors.New("the regex takes too long on this value; simplify it, or use smaller counts in its repeats")

// A state is where its row starts in dfa.next.
type state uint32

// These states have no row.
const (
	unknown state = iota
	matched
	failed
	lastFinal = failed
)

// endOfText is the class that follows the last rune.
const endOfText = 0

// dfa builds each state when a text first leads to it. A state's key is the side
// before it, and then the instruction at which each of its threads waits.
type dfa struct {
	*Pattern
	next   []state
	keys   []string // of the rows of next
	states map[string]state
	bytes  int
	work   int

	seen                  []bool
	stack, visited, moved []uint32
	key                   []byte
}

// forget empties the cache but for the idle states, which have no threads, and come first.
func (d *dfa) forget() {
	d.next = append(d.next[:0], make([]state, d.alphabet.size)...)
	d.keys, d.states, d.bytes = []string{""}, map[string]state{}, 0
	for before := range sides {
		d.add(string([]byte{byte(before)}))
	}
}

func (d *dfa) add(key string) state {
	s := state(len(d.next))
	d.next = append(d.next, make([]state, d.alphabet.size)...)
	d.keys, d.states[key] = append(d.keys, key), s
	d.bytes += stateBytes + len(key) + 4*d.alphabet.size
	d.work += len(key)/4 + d.alphabet.size/16
	return s
}

// idle reports whether no match is under way in s.
func (d *dfa) idle(s state) bool { return int(s) <= int(sides)*d.alphabet.size }

func (d *dfa) startAt(text []byte, at int) state {
	before := edge
	if at > 0 {
		r, _ := utf8.DecodeLastRune(text[:at])
		before = d.sideOf(r)
	}
	return state((1 + int(before)) * d.alphabet.size)
}

// run goes from s through the runes that start in text[at:until], or to a final state.
func (d *dfa) run(ctx context.Context, s state, text []byte, at, until int) (state, int, error) {
	for s > lastFinal {
		if s, at = glide(d.next, &d.alphabet.near, s, text[:until], at); at >= until {
			break
		}
		r, size := utf8.DecodeRune(text[at:])
		class := d.alphabet.class(r)
		to := d.next[uint32(s)+class]
		if to == unknown {
			if d.work > maxWork {
				return s, at, errTooCostly
			}
			if err := ctx.Err(); err != nil {
				return s, at, err
			}
			to = d.learn(s, class, r)
		}
		s, at = to, at+size
	}
	return s, at, nil
}

// glide follows known moves on ASCII, and stops before any other or a final one.
func glide(next []state, classes *[nearRunes]uint32, s state, text []byte, at int) (state, int) {
	for ; at < len(text) && text[at] < utf8.RuneSelf; at++ {
		to := next[uint32(s)+classes[text[at]]]
		if to <= lastFinal {
			break
		}
		s = to
	}
	return s, at
}

// accepts reports whether a text that ends in s has a match.
func (d *dfa) accepts(s state) bool {
	if s <= lastFinal {
		return s == matched
	}
	if to := d.next[s+endOfText]; to != unknown {
		return to == matched
	}
	return d.learn(s, endOfText, -1) == matched
}

// learn works out where r, which is of class, leads from s.
func (d *dfa) learn(s state, class uint32, r rune) state {
	to := matched
	if !d.advance(d.keys[int(s)/d.alphabet.size], r) {
		if r < 0 || d.anchored && len(d.key) == 1 {
			to = failed
		} else if to = d.states[string(d.key)]; to == unknown && d.bytes > maxCacheBytes {
			d.forget()
			return d.add(string(d.key))
		} else if to == unknown {
			to = d.add(string(d.key))
		}
	}
	d.next[uint32(s)+class] = to
	return to
}
