package spec

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// A Pattern is a node URI in which a segment such as :id, a parameter, stands for any segment.
type Pattern []Segment

// A Segment is a parameter's name, or text in its canonical spelling.
type Segment struct {
	Text  string
	Param bool
}

var paramName = regexp.MustCompile(`^[A-Za-z_][\w-]*$`)

// ParsePattern reads a pattern such as /unit/:id.
func ParsePattern(text string) (Pattern, error) {
	switch {
	case len(Canonical(text)) > MaxURIBytes:
		return nil, fmt.Errorf("a node URI may have %d bytes at most", MaxURIBytes)
	case !strings.HasPrefix(text, "/"):
		return nil, fmt.Errorf("%q does not begin with a slash; write it like /unit/:id", text)
	case strings.ContainsAny(text, "*{}<>"):
		return nil, fmt.Errorf("%q has a wildcard of another kind; write a parameter like the :id of /unit/:id", text)
	case strings.ContainsAny(text, "?#") || strings.ContainsFunc(text, unicode.IsSpace):
		return nil, fmt.Errorf("%q has a space, a ? or a #; write those as %%20, %%3F and %%23", text)
	}
	var p Pattern
	for part := range strings.SplitSeq(text[1:], "/") {
		name, isParam := strings.CutPrefix(part, ":")
		switch {
		case part == "":
			return nil, fmt.Errorf("%q has a slash with nothing after it; write it like /unit/:id", text)
		case !isParam:
			name = escape(unescape(part))
		case !paramName.MatchString(name):
			return nil, fmt.Errorf("%q is not a parameter; write a colon and a name, such as :id", part)
		case p.Has(name):
			return nil, fmt.Errorf("%q has %s twice; give each parameter a name of its own", text, part)
		}
		p = append(p, Segment{name, isParam})
	}
	return p, nil
}

func (p Pattern) String() string {
	var out strings.Builder
	for _, s := range p {
		out.WriteByte('/')
		if s.Param {
			out.WriteByte(':')
		}
		out.WriteString(s.Text)
	}
	return out.String()
}

// Params returns the parameters' names, in order.
func (p Pattern) Params() (names []string) {
	for _, s := range p {
		if s.Param {
			names = append(names, s.Text)
		}
	}
	return names
}

// Has reports whether the pattern has a parameter with this name.
func (p Pattern) Has(param string) bool { return slices.Contains(p, Segment{param, true}) }

// Matches reports whether a canonical URI fits.
func (p Pattern) Matches(node string) bool {
	if len(node) > MaxURIBytes {
		return false
	}
	for _, s := range p {
		rest, ok := strings.CutPrefix(node, "/")
		part, _, _ := strings.Cut(rest, "/")
		if !ok || part == "" || !s.Param && part != s.Text {
			return false
		}
		node = rest[len(part):]
	}
	return node == ""
}

// Fill returns the canonical URI in which the parameters have these values, which may be any text.
func (p Pattern) Fill(values ...string) (string, error) {
	var out strings.Builder
	out.Grow(32)
	for _, s := range p {
		text := s.Text
		if s.Param {
			if len(values) == 0 || values[0] == "" {
				return "", fmt.Errorf("there is no value for the :%s of %s", s.Text, p)
			}
			text, values = escape(values[0]), values[1:]
		}
		out.WriteByte('/')
		out.WriteString(text)
	}
	if out.Len() > MaxURIBytes {
		return "", fmt.Errorf("the node URI would have %d bytes, and may have %d at most", out.Len(), MaxURIBytes)
	}
	return out.String(), nil
}

// overlaps reports whether some URI fits both.
func (p Pattern) overlaps(q Pattern) bool {
	return slices.EqualFunc(p, q, func(a, b Segment) bool { return a.Param || b.Param || a == b })
}

// covers reports whether every URI that fits q fits p.
func (p Pattern) covers(q Pattern) bool {
	return slices.EqualFunc(p, q, func(a, b Segment) bool { return a.Param || a == b })
}
