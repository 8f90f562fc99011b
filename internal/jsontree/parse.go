package jsontree

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// Parse reads one JSON value, as RFC 8259 defines it, after any byte order mark.
// The tree points into doc. A repeated key keeps its first place and its last value.
func (a *Arena) Parse(doc []byte) (*Node, error) {
	p := parser{arena: a, text: view(doc)}
	a.pending = a.pending[:0]
	root, at := p.value(len(doc) - len(strings.TrimPrefix(p.text, "\ufeff")))
	if root != nil {
		if _, at = p.next(at); at < len(doc) {
			p.expected(at, "nothing more")
		}
	}
	if p.err != nil {
		return nil, p.err
	}
	return root, nil
}

// A parser's methods take a position in the text and return the one after what they
// read. On failure they set err.
type parser struct {
	arena *Arena
	text  string
	depth int
	err   error
}

// next skips white space and returns the byte there, or zero at the end.
func (p *parser) next(at int) (byte, int) {
	for ; at < len(p.text); at++ {
		if c := p.text[at]; c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c, at
		}
	}
	return 0, at
}

func (p *parser) value(at int) (*Node, int) {
	c, at := p.next(at)
	switch c {
	case '"':
		text, plain, end := p.quoted(at + 1)
		if p.err != nil {
			return nil, end
		}
		return p.arena.node(String, text, plain), end
	case '{':
		return p.container(at+1, Object, '}')
	case '[':
		return p.container(at+1, Array, ']')
	case 't':
		return p.word(at, yes)
	case 'f':
		return p.word(at, no)
	case 'n':
		return p.word(at, null)
	}
	end, ok := scanNumber(p.text, at)
	switch {
	case ok:
		return p.arena.node(Number, p.text[at:end], true), end
	case end == at:
		return p.expected(at, "a value")
	}
	return p.expected(end, "a digit")
}

func (p *parser) word(at int, n *Node) (*Node, int) {
	if !strings.HasPrefix(p.text[at:], n.text) {
		return p.expected(at, "a value")
	}
	return n, at + len(n.text)
}

func (p *parser) container(at int, kind Kind, closer byte) (*Node, int) {
	a := p.arena
	if p.depth++; p.depth > MaxDepth {
		p.err = ErrTooDeep
		return nil, at
	}
	first := len(a.pending)
	var keys keyFilter
	c, at := p.next(at)
	for more := c != closer; more; {
		var member Member
		if kind == Object {
			if c, at = p.next(at); c != '"' {
				return p.expected(at, "a key in double quotes")
			}
			if member.Key, _, at = p.quoted(at + 1); p.err != nil {
				return nil, at
			}
			if c, at = p.next(at); c != ':' {
				return p.expected(at, "a colon")
			}
			at++
			keys.add(member.Key)
		}
		if member.Value, at = p.value(at); member.Value == nil {
			return nil, at
		}
		a.pending = append(a.pending, member)
		if a.size+2*len(a.pending)*memberBytes > MaxArenaSize {
			p.err = ErrTooLarge
			return nil, at
		}
		c, at = p.next(at)
		if more = c == ','; more {
			at++
		} else if c != closer {
			return p.expected(at, "a comma or "+string(closer))
		}
	}
	p.depth--
	return a.gather(kind, first, keys.mayRepeat), at + 1
}

// gather makes a container of the pending members from first on.
func (a *Arena) gather(kind Kind, first int, mayRepeat bool) *Node {
	n, members := a.node(kind, "", false), a.pending[first:]
	a.pending = a.pending[:first]
	if !mayRepeat {
		n.members = members
		a.reserve(n, len(members))
		return n
	}
	a.reserve(n, len(members))
	for _, member := range members {
		a.Set(n, member.Key, member.Value)
	}
	return n
}

func (p *parser) expected(at int, what string) (*Node, int) {
	found := "the end"
	if r, size := utf8.DecodeRuneInString(p.text[at:]); r == utf8.RuneError && size == 1 {
		found = fmt.Sprintf("the byte %#02x", p.text[at])
	} else if size > 0 {
		found = fmt.Sprintf("%q", r)
	}
	before := strings.TrimPrefix(p.text[:at], "\ufeff")
	line := 1 + strings.Count(before, "\n")
	column := 1 + utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:])
	p.err = fmt.Errorf("not JSON: expected %s at line %d, column %d, but found %s", what, line, column, found)
	return nil, at
}
