package jolt

import (
	"strings"
	"unicode/utf16"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/leatstream/leat/internal/jsontree"
)

// maxPadWidth is Jolt's own limit.
const maxPadWidth = 500

// text returns the contents of a string, and pays for reading them a character at a time.
func (r *Runner) text(value *node) (string, bool) {
	if value.Kind() != jsontree.String {
		return "", false
	}
	r.spend(1 + len(value.Text())/2)
	return value.Text(), true
}

// written makes a string of the scratch buffer.
func (r *Runner) written() *node { return r.arena.String(r.arena.Text(r.scratch)) }

// joined makes a string of parts.
func (r *Runner) joined(parts ...string) *node {
	r.scratch = r.scratch[:0]
	for _, part := range parts {
		r.write(part)
	}
	return r.written()
}

var (
	toLower = changeCase(strings.ToLower, cases.Lower)
	toUpper = changeCase(strings.ToUpper, cases.Upper)
)

// changeCase uses Unicode's full rules outside ASCII, where ß becomes SS.
func changeCase(ascii func(string) string, full func(language.Tag, ...cases.Option) cases.Caser) conversion {
	return func(r *Runner, value *node) *node {
		text, ok := r.text(value)
		switch {
		case !ok:
			return nil
		case utf16Len(text) == len(text):
			return r.joined(ascii(text))
		}
		r.spend(64 + 2*len(text))
		return r.joined(full(language.Und).String(text))
	}
}

// trim drops spaces and control characters from both ends.
func trim(text string) string { return strings.TrimFunc(text, func(c rune) bool { return c <= ' ' }) }

func trimmed(r *Runner, value *node) *node {
	text, ok := r.text(value)
	if !ok {
		return nil
	}
	return r.arena.String(trim(text))
}

// describe writes a value as Java prints it, which is not JSON: [a, {b=1}].
func (r *Runner) describe(value *node) {
	if !isContainer(value) {
		r.write(r.scalarText(value))
		return
	}
	brackets := "[]"
	if value.Kind() == jsontree.Object {
		brackets = "{}"
	}
	r.write(brackets[:1])
	for i, m := range value.Members() {
		if i > 0 {
			r.write(", ")
		}
		if value.Kind() == jsontree.Object {
			r.write(m.Key)
			r.write("=")
		}
		r.describe(m.Value)
	}
	r.write(brackets[1:])
}

func toString(r *Runner, value *node) *node {
	r.scratch = r.scratch[:0]
	r.describe(value)
	return r.written()
}

func toBoolean(_ *Runner, value *node) *node { return parseBool(value.Text()) }

func parseBool(text string) *node {
	if truth := strings.EqualFold(text, "true"); truth || strings.EqualFold(text, "false") {
		return jsontree.BoolNode(truth)
	}
	return nil
}

func concat(r *Runner, list []member) *node { return r.separated(list, "") }

func join(r *Runner, args []member) *node {
	separator, list := headAndList(args)
	if separator.Kind() != jsontree.String {
		return nil
	}
	return r.separated(list, separator.Text())
}

// separated skips null and empty elements, though one at the end leaves a separator before it.
func (r *Runner) separated(list []member, separator string) *node {
	r.spend(len(list))
	r.scratch = r.scratch[:0]
	for i, element := range list {
		before := len(r.scratch)
		if element.Value != null {
			r.describe(element.Value)
		}
		if len(r.scratch) > before && i < len(list)-1 {
			r.write(separator)
		}
	}
	return r.written()
}

func substring(r *Runner, list []member) *node {
	if len(list) != 3 {
		return nil
	}
	text, _ := r.text(list[0].Value)
	from, to, length := r.index(list[1].Value), r.index(list[2].Value), utf16Len(text)
	if from < 0 || from >= to || to > length {
		return nil
	}
	return r.arena.String(text[byteOffset(text, from):byteOffset(text, to)])
}

// byteOffset converts a position in UTF-16. One inside a character moves to its end.
func byteOffset(text string, position int) int {
	for offset, c := range text {
		if position <= 0 {
			return offset
		}
		position -= utf16.RuneLen(c)
	}
	return len(text)
}

func padded(left bool) function {
	return func(r *Runner, args []member) *node {
		head, list := headAndList(args)
		text, ok := r.text(head)
		if !ok || len(list) < 2 {
			return nil
		}
		width := r.index(list[0].Value)
		filler, _ := r.text(list[1].Value)
		if width <= 0 || width > maxPadWidth || utf16Len(filler) != 1 {
			return nil
		}
		padding := strings.Repeat(filler, max(0, width-utf16Len(text)))
		if left {
			return r.joined(padding, text)
		}
		return r.joined(text, padding)
	}
}
