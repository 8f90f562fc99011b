package spec

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/leatstream/leat/internal/config"
)

// The limits of a definition.
const (
	MaxFileBytes = 1 << 20
	MaxTypeBytes = 64 << 10
	MaxLanes     = 256
)

var (
	typeName = regexp.MustCompile(`^\w[\w.-]{0,99}$`)
	laneName = regexp.MustCompile(`^\w[\w-]{0,99}$`)
)

// Parse reads a file, which has a YAML document for each type. Its errors name the line and the
// key. What depends on other types is left to Check.
func Parse(file []byte) ([]Type, error) {
	if len(file) > MaxFileBytes {
		return nil, fmt.Errorf("a file of agent types may have %d MiB at most", MaxFileBytes>>20)
	}
	roots, err := config.ParseTrees(file)
	if err != nil {
		return nil, err
	}
	if len(roots) == 0 {
		return nil, errors.New(`the file is empty; an agent type needs "name", "node" and "lanes"`)
	}
	var types []Type
	lines := map[string]int{}
	for _, root := range roots {
		t, err := readType(root)
		if err != nil {
			return nil, err
		}
		if line, seen := lines[t.Name]; seen {
			return nil, fmt.Errorf("line %d: the type on line %d is named %q too; give each a name of its own", root.Line, line, t.Name)
		}
		types, lines[t.Name] = append(types, t), root.Line
	}
	return types, nil
}

func readType(root *yaml.Node) (t Type, err error) {
	// Lanes are read last, since what they may say depends on the pattern.
	var lanes *yaml.Node
	keys := config.Keys{
		"name":  config.Value(t.setName),
		"node":  config.Parsed(&t.Node, ParsePattern),
		"lanes": config.Raw(func(node *yaml.Node) error { lanes = node; return nil }),
	}
	err = config.ReadTree("", root, config.Checked{Shape: keys, Check: func() error {
		switch {
		case t.Name == "":
			return errors.New(`an agent type needs the key "name"`)
		case t.Node == nil:
			return errors.New(`an agent type needs the key "node", with a pattern such as /unit/:id`)
		case lanes == nil || lanes.Kind == yaml.MappingNode && len(lanes.Content) == 0:
			return errors.New(`an agent type needs the key "lanes", with a lane such as "latest: {type: value}"`)
		}
		return nil
	}})
	if err != nil {
		return t, err
	}
	if err := t.readLanes(lanes); err != nil {
		return t, err
	}
	if t.Text, err = yaml.Marshal(standalone(root)); err == nil && len(t.Text) > MaxTypeBytes {
		err = fmt.Errorf("line %d: an agent type may have %d KiB at most", root.Line, MaxTypeBytes>>10)
	}
	return t, err
}

func (t *Type) setName(text string) error {
	if !typeName.MatchString(text) {
		return fmt.Errorf("%.120q is not a valid name; use up to 100 of A-Z a-z 0-9 . _ - and begin with neither . nor -", text)
	}
	t.Name = text
	return nil
}

func (t *Type) readLanes(section *yaml.Node) error {
	var names []string
	err := config.ReadTree("lanes", section, config.Entries(func(name string) config.Shape {
		names = append(names, name)
		return t.laneShape(name)
	}))
	if err != nil {
		return err
	}
	// No shape is shown a null.
	if i := slices.IndexFunc(names, func(name string) bool { return t.Lane(name) == nil }); i >= 0 {
		return fmt.Errorf("line %d: lanes.%s: %w", section.Line, names[i], errNoKind)
	}
	return nil
}

// standalone copies a document without its aliases, whose anchors may be in another one, and
// without comments. Text that was not plain is quoted, the one style that keeps every character.
func standalone(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	out := &yaml.Node{Kind: node.Kind, Tag: node.Tag, Value: node.Value}
	if node.Kind == yaml.ScalarNode && node.ShortTag() == "!!str" && (node.Style != 0 || lineBreak.MatchString(node.Value)) {
		out.Style = yaml.DoubleQuotedStyle
	}
	for _, child := range node.Content {
		out.Content = append(out.Content, standalone(child))
	}
	return out
}

var lineBreak = regexp.MustCompile(`[\n\x{85}\x{2028}\x{2029}]`)
