// Package dotpath finds a value in JSON by a path such as device.samples.0.
package dotpath

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/leatstream/leat/internal/jsontree"
)

// Path leads to one value. The zero Path leads to the whole document.
type Path struct {
	text  string
	steps []step
}

type step struct {
	key   string
	index int // what key means in an array, or -1
}

var (
	stepPattern = regexp.MustCompile(`(?s)^((?:[^.\\[]|\\.)+)(\.|$)`)
	escape      = regexp.MustCompile(`(?s)\\(.)`)
)

// Parse reads keys and array indexes with dots between them, after an optional "$."
// or ".". A backslash makes the next character part of the key. An empty path, or "$"
// or "." alone, is the whole document.
func Parse(text string) (Path, error) {
	path, rest := Path{text: text}, text
	if text == "$" || strings.HasPrefix(text, "$.") {
		rest = text[1:]
	}
	for rest = strings.TrimPrefix(rest, "."); rest != ""; {
		match := stepPattern.FindStringSubmatch(rest)
		if match == nil || match[0] == rest && match[2] == "." || len(path.steps) == jsontree.MaxDepth {
			return Path{}, fmt.Errorf(`%.64q is not a path; write it like samples.0.level, with a backslash before any . or [ in a key`, text)
		}
		rest = rest[len(match[0]):]
		s := step{key: escape.ReplaceAllString(match[1], "$1"), index: -1}
		if index, err := strconv.ParseUint(s.key, 10, 31); err == nil {
			s.index = int(index)
		}
		path.steps = append(path.steps, s)
	}
	return path, nil
}

// Find returns the value at p, or nil if there is none.
func (p Path) Find(node *jsontree.Node) *jsontree.Node {
	for _, s := range p.steps {
		if node.Kind() == jsontree.Array {
			node = node.At(s.index)
		} else {
			node = node.Get(s.key)
		}
	}
	return node
}

// String returns the path as it was written.
func (p Path) String() string { return p.text }
