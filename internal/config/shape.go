package config

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A Shape is what a part of a YAML file may hold, and where its values go.
type Shape interface {
	read(at place) error
}

// Keys is a section of a file. Every key is optional, null is as good as absent,
// and _ does as well as -.
type Keys map[string]Shape

// A Value takes a single value, as it was written.
type Value func(text string) error

// A List returns the shape of its next item.
type List func() Shape

// Refused is a key that is known and not allowed. It is the words after the key's name.
type Refused string

// Checked is a shape with a rule for the whole of it, such as that a key is required.
type Checked struct {
	Shape
	Check func() error
}

// ReadShaped reads a YAML or JSON file in order. It refuses whatever does not fit
// the shape, and its errors name the file, the line and the key.
func ReadShaped(path string, shape Shape) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := ParseShaped(text, shape); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// ParseShaped is ReadShaped for text that has been read.
func ParseShaped(text []byte, shape Shape) error {
	root, err := ParseTree(text)
	if root == nil {
		return err
	}
	return ReadTree("", root, shape)
}

// A place is a node of a file, and the keys that lead to it.
type place struct {
	file Shape
	key  string
	node *yaml.Node
}

func (p place) enter(key string, node *yaml.Node, shape Shape) error {
	node = resolved(node)
	// A value that is merely missing is often a variable that was not set.
	if _, single := shape.(Value); node.ShortTag() == "!!null" && (node.Value != "" || !single) {
		return nil
	}
	return shape.read(place{p.file, dotted(p.key, key), node})
}

func dotted(section, key string) string { return strings.Trim(section+"."+key, ".") }

func (p place) errorf(format string, args ...any) error {
	return fmt.Errorf("line %d: "+format, append([]any{p.node.Line}, args...)...)
}

func (p place) needs(what string) error {
	if p.key == "" {
		return p.errorf("expected %s", what)
	}
	return p.errorf("key %q needs %s", p.key, what)
}

func (k Keys) read(at place) error {
	pairs, err := at.pairs()
	if err != nil {
		return err
	}
	lines := map[string]int{}
	for _, pair := range pairs {
		name := strings.ReplaceAll(pair[0].Value, "_", "-")
		key := place{at.file, dotted(at.key, pair[0].Value), pair[0]}
		if k[name] == nil {
			return key.errorf("unknown key %q; %s", key.key, k.advice(at, name))
		}
		if line, seen := lines[name]; seen {
			return key.errorf("key %q is already set on line %d", key.key, line)
		}
		lines[name] = pair[0].Line
		if why, refused := k[name].(Refused); refused && pair[1].ShortTag() != "!!null" {
			return why.read(key)
		}
		if err := at.enter(pair[0].Value, pair[1], k[name]); err != nil {
			return err
		}
	}
	return nil
}

// advice is for a key that is misspelt, or in the wrong section.
func (k Keys) advice(at place, name string) string {
	names := slices.Sorted(maps.Keys(k))
	sections, _ := at.file.(Keys)
	for _, section := range slices.Sorted(maps.Keys(sections)) {
		if keys, _ := sections[section].(Keys); keys[name] != nil {
			return fmt.Sprintf("it belongs under %q", section)
		}
	}
	if closest, ok := Closest(name, names); ok {
		return fmt.Sprintf("did you mean %q?", closest)
	}
	names = slices.DeleteFunc(names, func(name string) bool { _, refused := k[name].(Refused); return refused })
	return "the keys here are " + strings.Join(names, ", ")
}

func (v Value) read(at place) error {
	if at.node.Kind != yaml.ScalarNode || at.node.ShortTag() == "!!null" {
		return at.needs("a single value")
	}
	return at.blameIfKnown(v(at.node.Value))
}

func (l List) read(at place) error {
	if at.node.Kind != yaml.SequenceNode {
		return at.needs("a list, such as [a, b]")
	}
	for _, item := range at.node.Content {
		if item.ShortTag() == "!!null" {
			return place{key: at.key, node: item}.needs("a list with no empty item")
		}
		if err := at.enter("", item, l()); err != nil {
			return err
		}
	}
	return nil
}

func (r Refused) read(at place) error { return at.errorf("key %q %s", at.key, r) }

func (c Checked) read(at place) error {
	if err := c.Shape.read(at); err != nil {
		return err
	}
	return at.blameIfKnown(c.Check())
}

// blame says that an error, if there is one, is about this place.
func (p place) blame(err error) error {
	if err == nil {
		return nil
	}
	return p.errorf("%s%w", strings.TrimPrefix(p.key+": ", ": "), err)
}
