package jolt

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

type keyKind uint8

const (
	literalKey keyKind = iota // name
	indexKey                  // [2]

	// These choose among the input's keys, in this order of precedence.
	templateKey // &1
	patternKey  // tag-*
	anyKey      // *

	// These use up no key of the input.
	selfKey      // @
	lookupKey    // @(1,id)
	referenceKey // $1
	constantKey  // #text
)

// A key is the left side of an entry in a spec.
type key struct {
	kind     keyKind
	name     string // the text of a literal or a constant; otherwise a spelling to rank it by
	index    int    // a literal's as an array index, or -1
	pattern  pattern
	template template
	lookup   *lookup
}

// plainKey reads a key in which only stars are special.
func plainKey(w word) key {
	switch {
	case w.syntax == "*":
		return key{kind: anyKey, name: w.text}
	case w.has("*"):
		return key{kind: patternKey, name: w.text, pattern: parsePattern(w)}
	}
	return key{name: w.text, index: parseIndex(w.text)}
}

// parseKey reads a key of shift or modify, which stands within s.
func parseKey(raw string, s *scope) (k key, err error) {
	w := unescape(raw)
	switch {
	case raw == "@":
		k.kind = selfKey
	case strings.HasPrefix(raw, "@"):
		k.kind = lookupKey
		k.lookup, err = parseLookup(raw, s)
	case strings.HasPrefix(raw, "$"):
		k.kind, k.template = referenceKey, make(template, 1)
		k.template[0], _, err = parseReference(w.text, s)
	case w.has("@$["):
		inner, ok := enclosed(w.syntax, "[", "]")
		if !ok || parseIndex(inner) < 0 {
			return k, errors.New("an @, $ or [ cannot stand here; put a backslash before it if it is part of the name")
		}
		k.kind, k.index = indexKey, parseIndex(inner)
		k.name = fmt.Sprint(k.index)
	case w.has("&") && w.has("*"):
		err = errors.New("a key cannot have both & and *")
	case w.has("&"):
		k.kind = templateKey
		k.template, k.name, err = parseTemplate(w, s)
	case w.has("#") && !w.has("*"):
		text, ok := enclosed(w.text[1:], "(", ")")
		if w.syntax[0] != '#' || w.text == "#" || !ok && w.syntax[1] == '(' {
			err = errors.New("a constant is written #text or #(text); put a backslash before a # that is part of a name")
		}
		k.kind, k.name = constantKey, text
	default:
		k = plainKey(w)
	}
	return k, err
}

// A rule is a key with what to do where it matches.
type rule[T any] struct {
	key
	action T
}

// rules are those entries of one object in a spec that match keys of the input.
type rules[T any] struct {
	literals []*rule[T] // in the spec's order
	named    map[string]*rule[T]
	computed []*rule[T] // by precedence, once ranked
}

func (rs *rules[T]) add(k key, action T) error {
	added := &rule[T]{k, action}
	if k.kind > indexKey {
		rs.computed = append(rs.computed, added)
		return nil
	}
	if rs.named[k.name] != nil {
		return errRepeated(k)
	}
	if rs.named == nil {
		rs.named = map[string]*rule[T]{}
	}
	rs.literals, rs.named[k.name] = append(rs.literals, added), added
	return nil
}

func errRepeated(k key) error { return fmt.Errorf("the key %.80q is given twice", k.name) }

// rank puts the more particular of the computed keys first.
func (rs *rules[T]) rank() error {
	slices.SortStableFunc(rs.computed, func(a, b *rule[T]) int {
		return cmp.Or(
			cmp.Compare(a.kind, b.kind),
			cmp.Compare(min(b.pattern.captures(), 3), min(a.pattern.captures(), 3)),
			cmp.Compare(utf16Len(b.name), utf16Len(a.name)),
			compareUTF16(a.name, b.name))
	})
	for i := 1; i < len(rs.computed); i++ {
		if a, b := rs.computed[i-1], rs.computed[i]; a.kind == b.kind && a.name == b.name {
			return errRepeated(a.key)
		}
	}
	return nil
}

// pick returns the one rule that an input's key goes to, or nil.
func (rs *rules[T]) pick(r *Runner, name string, captures *[]string) *rule[T] {
	r.scan(name)
	if literal := rs.named[name]; literal != nil {
		return literal
	}
	return rs.pickComputed(r, name, captures)
}

func (rs *rules[T]) pickComputed(r *Runner, name string, captures *[]string) *rule[T] {
	for _, candidate := range rs.computed {
		if candidate.matches(r, name, captures) {
			return candidate
		}
	}
	return nil
}

// matches tries a computed key on name. A pattern replaces captures with its own.
func (k *key) matches(r *Runner, name string, captures *[]string) (ok bool) {
	switch k.kind {
	case patternKey:
		r.spend(k.cost(name))
		*captures, ok = k.pattern.match(name, (*captures)[:0])
		return ok
	case templateKey:
		return k.template.equals(r, name)
	}
	r.spend(1)
	return true
}
