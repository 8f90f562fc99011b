package config

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

const (
	// maxExpansion is about how many bytes a file's aliases may add to it.
	maxExpansion = 1 << 20
	maxDepth     = 200
)

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// checkExpansion makes it safe to follow every alias in a file of this size.
func checkExpansion(root *yaml.Node, size int) error {
	left := 2*size + maxExpansion
	var walk func(node *yaml.Node, depth int) error
	walk = func(node *yaml.Node, depth int) error {
		if depth > maxDepth {
			return place{node: node}.errorf("values are nested more than %d deep, or an anchor holds its own alias", maxDepth)
		}
		if left -= 1 + len(resolved(node).Value); left < 0 {
			return place{node: node}.errorf("aliases add more than %d MiB to the file; use fewer of them", maxExpansion>>20)
		}
		for _, child := range resolved(node).Content {
			if err := walk(child, depth+1); err != nil {
				return err
			}
		}
		return nil
	}
	return walk(root, 0)
}

// A pair is a key and its value.
type pair [2]*yaml.Node

// pairs returns a mapping's entries in the order written. Those of a merge (<<) stand in
// its place, but for keys that the mapping or an earlier merge has.
func (p place) pairs() (pairs []pair, err error) {
	if p.node.Kind != yaml.MappingNode {
		return nil, p.needs(`keys and values, written as "key: value"`)
	}
	lines, err := p.ownKeys()
	if err != nil {
		return nil, err
	}
	for entry := range slices.Chunk(p.node.Content, 2) {
		key, value := resolved(entry[0]), resolved(entry[1])
		if key.ShortTag() != "!!merge" {
			pairs = append(pairs, pair{key, value})
			continue
		}
		sources := []*yaml.Node{value}
		if value.Kind == yaml.SequenceNode {
			sources = value.Content
		}
		for _, source := range sources {
			merged, err := place{p.file, dotted(p.key, key.Value), resolved(source)}.pairs()
			if err != nil {
				return nil, err
			}
			for _, m := range merged {
				if _, taken := lines[m[0].Value]; !taken {
					lines[m[0].Value], pairs = m[0].Line, append(pairs, m)
				}
			}
		}
	}
	return pairs, nil
}

// ownKeys returns the line of each key that a mapping has without its merges.
func (p place) ownKeys() (map[string]int, error) {
	lines := map[string]int{}
	for entry := range slices.Chunk(p.node.Content, 2) {
		key := resolved(entry[0])
		at := place{p.file, dotted(p.key, key.Value), entry[0]}
		if key.Kind != yaml.ScalarNode {
			return nil, at.errorf("a key cannot be a list or a map; put it in quotes")
		}
		if line, seen := lines[key.Value]; seen {
			return nil, at.errorf("key %q is already set on line %d", at.key, line)
		}
		if key.ShortTag() != "!!merge" {
			lines[key.Value] = at.node.Line
		}
	}
	return lines, nil
}
