package recon

import (
	"slices"
	"strings"
)

// Block reads items and their separators, as far as they go.
func (s *Scanner) Block() Value {
	first := len(s.pending)
	s.Blank()
	v := s.Value()
	if s.Spaces(); s.at == len(s.text) || s.peek() == ')' { // the usual case, which needs no list
		return v
	}
	s.items(v)
	return Block(s.pop(first))
}

// items adds a block's items to those pending, given its first value.
func (s *Scanner) items(v Value) {
	for {
		s.Spaces()
		switch c := s.peek(); {
		case v.kind == KindAbsent && c != ',' && c != ';':
			return
		case s.Take(':'):
			s.push(Item{Key: v, Value: s.Value()})
		default:
			v.kind = max(v.kind, KindExtant)
			s.push(Item{Value: v})
		}
		if !s.Separator() {
			return
		}
		s.Blank()
		v = s.Value()
	}
}

// Value reads a literal, or a run of attributes and literals. It is absent if neither comes next.
func (s *Scanner) Value() Value {
	first, isRecord := len(s.pending), false
	for {
		s.Spaces()
		var scalar Value
		switch {
		case s.Take('{'):
			s.braces()
			isRecord = true
		case s.Take('['):
			s.markup()
			isRecord = true
		default:
			scalar = s.scalar()
		}
		s.Spaces()
		more := s.peek() == '@'
		if !more && !isRecord {
			return scalar
		}
		if scalar.kind != KindAbsent {
			s.push(Item{Value: scalar})
		}
		if !more {
			return Record(s.pop(first)...)
		}
		s.push(s.Attr())
		isRecord = true
	}
}

// Attr reads an attribute.
func (s *Scanner) Attr() Item {
	if !s.Take('@') {
		s.Expected("@")
	}
	attr := Item{Key: Value{kind: KindText, text: s.Name()}, IsAttr: true}
	if s.Take('(') {
		s.open()
		attr.Value = s.Block()
		s.close(')')
	}
	attr.Value.kind = max(attr.Value.kind, KindExtant)
	return attr
}

func (s *Scanner) braces() {
	s.open()
	s.Blank()
	s.items(s.Value())
	s.close('}')
}

// markup adds the items between square brackets to those pending.
func (s *Scanner) markup() {
	s.open()
	for {
		if text := s.characters(func(c byte) bool { return strings.IndexByte("@{}[]", c) >= 0 }); text != "" {
			s.push(Item{Value: Value{kind: KindText, text: text}})
		}
		if s.peek() == '@' {
			first := len(s.pending)
			s.push(s.Attr())
			s.embedded()
			s.push(Item{Value: Record(s.pop(first)...)})
		} else if !s.embedded() {
			break
		}
	}
	s.close(']')
}

// embedded reads braces or markup, if they come next.
func (s *Scanner) embedded() bool {
	switch {
	case s.Take('{'):
		s.braces()
	case s.Take('['):
		s.markup()
	default:
		return false
	}
	return true
}

func (s *Scanner) open() {
	if s.depth++; s.depth > maxScanDepth {
		s.fail(ErrTooDeep)
	}
}

func (s *Scanner) close(closer byte) {
	if s.depth--; !s.Take(closer) {
		s.Expected(string(closer) + " (text with spaces or signs needs quotes)")
	}
}

func (s *Scanner) push(item Item) {
	if s.count++; s.count > maxScanItems {
		s.fail(ErrTooLarge)
	}
	if s.pending == nil {
		s.pending = make([]Item, 0, 4)
	}
	s.pending = append(s.pending, item)
}

// pop removes the pending items from first on, and returns them.
func (s *Scanner) pop(first int) []Item {
	items := s.pending[first:]
	if first == 0 && 2*len(items) >= cap(items) {
		s.pending = nil
		return slices.Clip(items)
	}
	s.pending = s.pending[:first]
	return slices.Clone(items)
}
