package config

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Flags is a section with keys of the user's choosing, read as a command's flags. It returns
// the taker of a key's values: one for each item of a list, and KEY:VALUE for each entry of
// a map, by key. They keep their spelling, but for the zeros that end a lone number's fraction.
type Flags func(key string) Value

func (f Flags) read(at place) error {
	pairs, err := at.pairs()
	if err != nil {
		return err
	}
	for _, pair := range pairs {
		value := place{at.file, dotted(at.key, pair[0].Value), pair[1]}
		texts, err := value.flagValues()
		if err != nil {
			return err
		}
		for _, text := range texts {
			if err := f(pair[0].Value)(text); err != nil {
				return value.blame(err)
			}
		}
	}
	return nil
}

var fraction = regexp.MustCompile(`^[-+]?\d+\.\d*$`)

func (p place) flagValues() (texts []string, err error) {
	add := func(prefix string, node *yaml.Node) {
		if err == nil {
			var text string
			text, err = place{p.file, p.key, resolved(node)}.text()
			texts = append(texts, prefix+text)
		}
	}
	switch p.node.Kind {
	case yaml.SequenceNode:
		for _, item := range p.node.Content {
			add("", item)
		}
	case yaml.MappingNode:
		var pairs []pair
		pairs, err = p.pairs()
		slices.SortFunc(pairs, func(a, b pair) int { return strings.Compare(a[0].Value, b[0].Value) })
		for _, pair := range pairs {
			add(pair[0].Value+":", pair[1])
		}
	default:
		add("", p.node)
		if p.node.ShortTag() == "!!float" && fraction.MatchString(texts[0]) {
			texts[0] = strings.TrimSuffix(strings.TrimRight(texts[0], "0"), ".")
		}
	}
	return texts, err
}
