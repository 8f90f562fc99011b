package connector

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/leatstream/leat/internal/config"
)

// describe returns a config that Parse has accepted, without its secrets, and without its
// comments, which may hold former ones.
func describe(text []byte) string {
	root, _ := config.ParseTree(markReferences(text))
	secrets := new(hider)
	secrets.addFromConfig(root)
	eachValue(root, "", func(node *yaml.Node, _ string) {
		if markedReference.FindString(node.Value) != node.Value {
			node.Value = secrets.text(node.Value)
		}
	})
	eachValue(root, "", func(node *yaml.Node, _ string) {
		node.Value = markedReference.ReplaceAllString(node.Value, "$${{ secrets.${1} }}")
		if strings.Contains(node.Value, hiddenMark) {
			node.Tag = "!!str"
		}
	})
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if encoder.Encode(root) != nil || encoder.Close() != nil {
		return ""
	}
	return out.String()
}

// addFromConfig hides inline secrets, and what is written straight into a URL, a header or a password.
func (h *hider) addFromConfig(root *yaml.Node) {
	eachValue(root, "", func(node *yaml.Node, path string) {
		text, keys := node.Value, strings.Split(strings.ReplaceAll(path, listItem, ""), "/")
		h.addFromURL(text)
		switch key := keys[len(keys)-1]; {
		case inlineSecret.MatchString(path):
			h.add(text)
		case len(keys) < 3 || keys[1] == "meta" || keys[1] == "transforms" && len(keys) > 4: // inside a step's parameter
		case strings.HasPrefix(key, "header"):
			name, value, _ := strings.Cut(text, ":")
			h.addFromHeader(name, value)
		case strings.HasPrefix(keys[len(keys)-2], "header"):
			h.addFromHeader(key, text)
		case sensitiveName.MatchString(key) && text != "true" && text != "false":
			h.add(text)
		}
	})
}

var inlineSecret = regexp.MustCompile(`^(/meta)?/secrets/`)

// listItem stands for a list in the path to a value, such as /http/headers[].
const listItem = "[]"

// eachValue visits the single values below a node, also by way of aliases, and drops comments.
func eachValue(node *yaml.Node, path string, visit func(node *yaml.Node, path string)) {
	node.HeadComment, node.LineComment, node.FootComment = "", "", ""
	switch node.Kind {
	case yaml.ScalarNode:
		visit(node, path)
	case yaml.AliasNode:
		eachValue(node.Alias, path, visit)
	case yaml.SequenceNode:
		for _, item := range node.Content {
			eachValue(item, path+listItem, visit)
		}
	default:
		for entry := range slices.Chunk(node.Content, 2) {
			eachValue(entry[0], "", func(*yaml.Node, string) {})
			eachValue(entry[1], path+"/"+entry[0].Value, visit)
		}
	}
}
