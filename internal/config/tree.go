package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"
)

// StandIn is the tag of a value that takes the place of one which is not known yet. Shapes
// are given it, but what they say against it, or against a section that has it, is ignored.
const StandIn = "!stand-in"

// ParseTree is the first half of ParseShaped, for a caller that looks at a file before it
// chooses a shape. The root of an empty file is nil.
func ParseTree(text []byte) (*yaml.Node, error) {
	var document yaml.Node
	if err := decodeYAML(respellJSON(text), &document); err != nil {
		return nil, errors.New(explain(err, text))
	} else if document.IsZero() {
		return nil, nil
	}
	if err := checkExpansion(document.Content[0], len(text)); err != nil {
		return nil, err
	}
	return document.Content[0], nil
}

// ParseTrees is ParseTree for a file of several documents. It leaves out the empty ones.
func ParseTrees(text []byte) ([]*yaml.Node, error) {
	var file yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(respellJSON(text)))
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return file.Content, checkExpansion(&file, len(text))
		case err != nil:
			return nil, errors.New(explain(err, text))
		case document.Content[0].ShortTag() != "!!null":
			file.Content = append(file.Content, document.Content[0])
		}
	}
}

// ReadTree is the second half of ParseShaped, for the value of a key or, with "", a whole file.
func ReadTree(key string, node *yaml.Node, shape Shape) error {
	return place{file: shape}.enter(key, node, shape)
}

// Raw takes a value of any form, as YAML has it. The aliases in it are safe to follow.
type Raw func(*yaml.Node) error

func (r Raw) read(at place) error { return at.blameIfKnown(r(at.node)) }

// Entries is a section with keys of the user's choosing. It returns the shape of a key's value.
type Entries func(key string) Shape

func (e Entries) read(at place) error {
	pairs, err := at.pairs()
	for i := 0; err == nil && i < len(pairs); i++ {
		err = at.enter(pairs[i][0].Value, pairs[i][1], e(pairs[i][0].Value))
	}
	return err
}

// Forms is a value that may be written in several ways. Single is required.
type Forms struct{ Single, List, Map Shape }

func (f Forms) read(at place) error {
	switch {
	case at.node.Kind == yaml.SequenceNode && f.List != nil:
		return f.List.read(at)
	case at.node.Kind == yaml.MappingNode && f.Map != nil:
		return f.Map.read(at)
	}
	return f.Single.read(at)
}

func (p place) blameIfKnown(err error) error {
	if err != nil && hasStandIn(p.node) {
		return nil
	}
	return p.blame(err)
}

func hasStandIn(node *yaml.Node) bool {
	return resolved(node).Tag == StandIn || slices.ContainsFunc(resolved(node).Content, hasStandIn)
}

// jsonEscape also matches an escaped backslash, so that what follows one is left alone.
var jsonEscape = regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|\\[/\\]`)

// respellJSON undoes the escapes that JSON has and YAML's parser refuses: those of a
// slash, and of the characters past U+FFFF.
func respellJSON(text []byte) []byte {
	if !json.Valid(bytes.TrimPrefix(text, []byte(byteOrderMark))) {
		return text
	}
	return jsonEscape.ReplaceAllFunc(text, func(escape []byte) []byte {
		var character string
		if json.Unmarshal(fmt.Appendf(nil, `"%s"`, escape), &character) != nil || character == `\` {
			return escape
		}
		return []byte(character)
	})
}
