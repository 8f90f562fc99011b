package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"
)

// ReadSettings reads a YAML file of keys with single values, and calls set for
// each, in the file's order. It adds the file and line to an error from set.
func ReadSettings(path string, set func(key, value string) error) error {
	var nodes map[string]yaml.Node
	if err := ReadYAML(path, &nodes); err != nil {
		return err
	}
	byPosition := func(a, b string) int {
		return cmp.Or(nodes[a].Line-nodes[b].Line, nodes[a].Column-nodes[b].Column)
	}
	for _, key := range slices.SortedFunc(maps.Keys(nodes), byPosition) {
		node := nodes[key]
		var value *string
		err := node.Decode(&value)
		if err != nil || value == nil {
			err = fmt.Errorf("key %q needs a single value", key)
		} else {
			err = set(key, *value)
		}
		if err != nil {
			return fmt.Errorf("%s: line %d: %w", path, node.Line, err)
		}
	}
	return nil
}
