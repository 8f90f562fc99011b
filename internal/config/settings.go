package config

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
)

// Settings take in the keys of a file.
type Settings interface {
	// CheckKey refuses a key that is not a setting, whatever its value.
	CheckKey(key string) error
	// IsList reports whether a key may have a YAML list, whose items are each set in turn.
	IsList(key string) bool
	Set(key, value string) error
}

// ReadSettings reads a YAML file of keys with plain values, in the file's
// order. It adds the file and line to an error from settings.
func ReadSettings(path string, settings Settings) error {
	var file settingsFile
	if err := ReadYAML(path, &file); err != nil {
		return err
	}
	for pair := range slices.Chunk(file.keysAndValues, 2) {
		if err := apply(settings, pair[0].Value, pair[1]); err != nil {
			return fmt.Errorf("%s: line %d: %w", path, pair[0].Line, err)
		}
	}
	return nil
}

func apply(settings Settings, key string, node *yaml.Node) error {
	if err := settings.CheckKey(key); err != nil {
		return err
	}
	items, needed := []*yaml.Node{node}, "a single value"
	if settings.IsList(key) {
		needed = "a list, such as [a, b]"
		if node.Kind == yaml.SequenceNode {
			items = node.Content
		}
	}
	for _, item := range items {
		var value *string
		if err := item.Decode(&value); err != nil || value == nil {
			return fmt.Errorf("key %q needs %s", key, needed)
		}
		if err := settings.Set(key, *value); err != nil {
			return err
		}
	}
	return nil
}

// A settingsFile keeps the order and lines of its keys, which a map would lose.
type settingsFile struct{ keysAndValues []*yaml.Node }

func (f *settingsFile) UnmarshalYAML(node *yaml.Node) error {
	f.keysAndValues = node.Content
	return node.Decode(new(map[string]any)) // refuses repeated keys, and all but a mapping
}
