package config

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Params is a section with keys of the user's choosing. It is given each value as text: a
// single one as it was written, and a list or a map as compact JSON in the order written.
type Params func(key, text string)

func (p Params) read(at place) error {
	pairs, err := at.pairs()
	if err != nil {
		return err
	}
	for _, pair := range pairs {
		value := place{at.file, dotted(at.key, pair[0].Value), pair[1]}
		text, err := value.text()
		if err != nil {
			return err
		}
		p(pair[0].Value, text)
	}
	return nil
}

func (p place) text() (string, error) {
	if p.node.Kind != yaml.ScalarNode {
		var out bytes.Buffer
		err := p.writeJSON(&out)
		return out.String(), err
	}
	if err := p.checkMarks(); err != nil {
		return "", err
	}
	if p.node.ShortTag() == "!!null" {
		return "", p.errorf("key %q has no value; put the text in quotes, or leave the key out", p.key)
	}
	return p.node.Value, nil
}

// checkMarks refuses text that YAML has taken for a tag or an anchor, as it does Jolt's &1.
func (p place) checkMarks() error {
	switch node := p.node; {
	case !slices.Contains([]string{StandIn, "str", "int", "float", "bool", "null", "timestamp", "merge", "map", "seq"}, strings.TrimPrefix(node.ShortTag(), "!!")):
		return p.blame(fmt.Errorf("YAML reads %s as a tag; put the text in quotes", node.ShortTag()))
	case node.Anchor != "" && node.ShortTag() == "!!null" && node.Value == "":
		return p.blame(fmt.Errorf("YAML reads &%s as an anchor; put the text in quotes", node.Anchor))
	}
	return nil
}

func (p place) writeJSON(out *bytes.Buffer) error {
	if err := p.checkMarks(); err != nil {
		return err
	}
	switch p.node.Kind {
	case yaml.MappingNode:
		return p.writeObject(out)
	case yaml.SequenceNode:
		return p.writeArray(out)
	}
	writeScalar(out, p.node)
	return nil
}

func (p place) writeObject(out *bytes.Buffer) error {
	pairs, err := p.pairs()
	if err != nil {
		return err
	}
	out.WriteByte('{')
	for i, pair := range pairs {
		if err := (place{p.file, p.key, pair[0]}).checkMarks(); err != nil {
			return err
		}
		if i > 0 {
			out.WriteByte(',')
		}
		writeString(out, pair[0].Value)
		out.WriteByte(':')
		if err := (place{p.file, p.key, pair[1]}).writeJSON(out); err != nil {
			return err
		}
	}
	return out.WriteByte('}')
}

func (p place) writeArray(out *bytes.Buffer) error {
	out.WriteByte('[')
	for i, item := range p.node.Content {
		if i > 0 {
			out.WriteByte(',')
		}
		if err := (place{p.file, p.key, resolved(item)}).writeJSON(out); err != nil {
			return err
		}
	}
	return out.WriteByte(']')
}

var jsonNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$`)

// writeScalar keeps a number's spelling. One that JSON cannot spell so, such as 007, is text.
func writeScalar(out *bytes.Buffer, node *yaml.Node) {
	switch tag, lower := node.ShortTag(), strings.ToLower(node.Value); {
	case tag == "!!null":
		out.WriteString("null")
	case tag == "!!bool" && (lower == "true" || lower == "false"):
		out.WriteString(lower)
	case (node.Style == 0 || tag != "!!str") && jsonNumber.MatchString(node.Value):
		out.WriteString(node.Value)
	default:
		writeString(out, node.Value)
	}
}

func writeString(out *bytes.Buffer, text string) {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // any string can be encoded
	out.Truncate(out.Len() - len("\n"))
}
