package jolt

import (
	"fmt"
	"strings"
)

// A template is text with & references in it.
type template []piece

// A piece is fixed text, or else a capture of the level at depth; capture 0 is the whole key.
type piece struct {
	text           string
	depth, capture int
}

// parseTemplate also returns a spelling with every reference written in full.
func parseTemplate(w word, s *scope) (template, string, error) {
	var t template
	var spelling strings.Builder
	for w.text != "" {
		end := strings.IndexByte(w.syntax, '&')
		if end < 0 {
			end = len(w.text)
		}
		next, spelled := piece{text: w.text[:end]}, w.text[:end]
		if end == 0 {
			end = len(w.text) - len(strings.TrimLeft(w.syntax[1:], "0123456789(,)"))
			var err error
			if next, spelled, err = parseReference(w.text[:end], s); err != nil {
				return nil, "", err
			}
		}
		spelling.WriteString(spelled)
		t, w = append(t, next), w.from(end)
	}
	return t, spelling.String(), nil
}

// parseReference reads a sign such as & or $, alone or followed by n, (n) or (n,m).
func parseReference(text string, s *scope) (p piece, spelling string, err error) {
	sign, levels := text[:1], 0
	if numbers, ok := enclosed(text[1:], "(", ")"); ok {
		first, second, both := strings.Cut(strings.TrimSuffix(numbers, ","), ",")
		if levels = parseIndex(first); both {
			p.capture = parseIndex(second)
		}
	} else if numbers != "" {
		levels = parseIndex(numbers)
	}
	if levels < 0 || p.capture < 0 {
		return p, "", fmt.Errorf("%.80q is not a reference such as %s1 or %[2]s(1,2); put a backslash before a %[2]s that is part of a name", text, sign)
	}
	if s, err = s.up(levels); err != nil {
		return p, "", err
	}
	if p.capture > s.keyed.captures {
		return p, "", fmt.Errorf("capture %d %w, as the key at level %d has %d", p.capture, errOutOfReach, levels, s.keyed.captures)
	}
	p.depth = s.keyed.depth
	return p, fmt.Sprintf("%s(%d,%d)", sign, levels, p.capture), nil
}

func (p *piece) expand(r *Runner) string {
	switch {
	case p.text != "":
		return p.text
	case p.capture == 0:
		return r.levels[p.depth].key
	}
	return r.levels[p.depth].captures[p.capture-1]
}

func (t template) expand(r *Runner) string {
	if len(t) == 1 {
		return t[0].expand(r)
	}
	r.scratch = r.scratch[:0]
	for i := range t {
		r.write(t[i].expand(r))
	}
	return r.arena.Text(r.scratch)
}

func (t template) equals(r *Runner, name string) bool {
	for i := range t {
		text := t[i].expand(r)
		r.scan(text)
		if !strings.HasPrefix(name, text) {
			return false
		}
		name = name[len(text):]
	}
	return name == ""
}
