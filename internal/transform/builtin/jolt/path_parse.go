package jolt

import (
	"errors"
	"fmt"
	"strings"

	"github.com/leatstream/leat/internal/jsontree"
)

// parsePath reads a dotted path, as seen from s. A blank one leads nowhere further.
func parsePath(raw string, s *scope) (path, error) {
	if strings.TrimSpace(raw) == "" {
		return nil, nil
	}
	var p path
	for rest := strings.TrimLeft(raw, "."); rest != ""; rest = strings.TrimLeft(rest, ".") {
		if len(p) == jsontree.MaxDepth {
			return nil, fmt.Errorf("a path has more than %d parts", jsontree.MaxDepth)
		}
		end := segmentEnd(rest)
		next, err := parseSegment(rest[:end], s)
		if err != nil {
			return nil, err
		}
		p, rest = append(p, next), rest[end:]
	}
	return p, nil
}

// segmentEnd returns the length of the first segment of a path.
func segmentEnd(raw string) int {
	switch {
	case strings.HasPrefix(raw, "@("):
		return closingParenthesis(raw)
	case strings.HasPrefix(raw, "[@("):
		end := closingParenthesis(raw)
		return end + indexUnescaped(raw[end:], ".[")
	case strings.HasPrefix(raw, "@["):
		return 2 + indexUnescaped(raw[2:], ".[")
	case raw[0] == '[':
		return 1 + indexUnescaped(raw[1:], ".[")
	}
	return indexUnescaped(raw, ".[")
}

// closingParenthesis returns the position after the partner of the first parenthesis.
func closingParenthesis(raw string) int {
	open := 0
	for at := 0; ; at++ {
		if at += indexUnescaped(raw[at:], "()"); at == len(raw) {
			return at
		}
		if raw[at] == '(' {
			open++
		} else if open--; open == 0 {
			return at + 1
		}
	}
}

func parseSegment(raw string, s *scope) (seg segment, err error) {
	if raw[0] == '[' {
		return parseSubscript(raw, s)
	}
	seg.in = jsontree.Object
	if raw[0] == '@' {
		seg.lookup, err = parseLookup(raw, s)
		return seg, err
	}
	// Jolt resolves a path's escapes twice, so that it takes four backslashes to write one.
	w := unescape(strings.ReplaceAll(raw, `\\`, `\`))
	switch {
	case w.has("*$@") || w.has("#") && !w.has("&"):
		err = fmt.Errorf("a *, $, @ or # cannot stand in %.80q; put a backslash before it if it is part of the name", raw)
	case w.has("&"):
		seg.template, _, err = parseTemplate(w, s)
	default:
		seg.fixed.key = w.text
	}
	return seg, err
}

func parseSubscript(raw string, s *scope) (seg segment, err error) {
	seg.in = jsontree.Array
	inner, ok := enclosed(raw, "[", "]")
	switch {
	case ok && inner == "":
		seg.fixed.index = pastTheEnd
	case ok && inner[0] == '@':
		seg.lookup, err = parseLookup(inner, s)
	case ok && (inner[0] == '&' || inner[0] == '#' && !strings.Contains(inner, "(")):
		seg.template, seg.counts = make(template, 1), inner[0] == '#'
		seg.template[0], _, err = parseReference(inner, s)
	case ok && parseIndex(inner) >= 0:
		seg.fixed.index = parseIndex(inner)
	default:
		err = fmt.Errorf("%.80q is not an index such as [], [0], [&1], [#2] or [@(1,name)]", raw)
	}
	return seg, err
}

// parseLookup reads @path, @n or @(n,path), as seen from s.
func parseLookup(raw string, s *scope) (*lookup, error) {
	inner, ok := enclosed(raw[1:], "(", ")")
	malformed := inner == "" || !ok && inner[0] == '('
	levels := 0
	if !malformed && isInteger(inner[:1]) {
		var number string
		number, inner, _ = strings.Cut(inner, ",")
		levels = parseIndex(number)
	}
	if malformed || levels < 0 {
		return nil, fmt.Errorf("%.80q is not a lookup such as @name or @(1,name)", raw)
	}
	if indexUnescaped(inner, "@") < len(inner) || strings.Contains(inner, "[]") {
		return nil, errors.New("a lookup cannot have [] or another @ in it")
	}
	p, err := parsePath(inner, s)
	if err != nil {
		return nil, err
	}
	if s, err = s.up(levels); err != nil {
		return nil, err
	}
	return &lookup{s.depth, p}, nil
}
