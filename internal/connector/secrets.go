package connector

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/leatstream/leat/internal/config"
)

// Secrets looks up the value of a secret.
type Secrets func(name string) (value string, found bool)

// SecretsOf looks secrets up in a map.
func SecretsOf(values map[string]string) Secrets {
	return func(name string) (string, bool) {
		value, found := values[name]
		return value, found
	}
}

// IsSecretName reports whether text has only letters, digits and _, with no digit first.
func IsSecretName(text string) bool { return secretName.MatchString(text) }

// NamesCredential reports whether a key has a name such as password or token.
func NamesCredential(key string) bool { return sensitiveName.MatchString(key) }

// StandIn is a secret's value until that is known. It suits any part of a URL.
const StandIn = "65535"

// A reference's braces mean something to YAML, so it is parsed as a name between two marks.
const openMark, closeMark = "\uE000", "\uE001"

var (
	reference       = regexp.MustCompile(`\$\{\{[ \t]*secrets\.(\w+)[ \t]*\}\}`)
	markedReference = regexp.MustCompile(openMark + `(\w+)` + closeMark)
	brokenReference = regexp.MustCompile(`\$\{\{\s*secret`)
	secretName      = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	urlStart        = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*://([^/?#@]*@)?([^/?#]*)`)
)

func markReferences(text []byte) []byte {
	return reference.ReplaceAll(text, []byte(openMark+"${1}"+closeMark))
}

// A resolver puts secrets' values into a parsed config, and learns what to hide.
type resolver struct {
	lookup Secrets // nil where the values are not known
	hider  *hider
	inline map[string]string
	names  []string // of those that were looked up
	// chainUnknown is set if a step has a stand-in.
	chainUnknown bool
}

func (r *resolver) value(name string) (value string, known bool, err error) {
	if value, found := r.inline[name]; found {
		return value, true, nil
	}
	if !secretName.MatchString(name) {
		return "", false, fmt.Errorf("%q cannot be a secret's name; use letters, digits and _, with no digit first", name)
	}
	if !slices.Contains(r.names, name) {
		r.names = append(r.names, name)
	}
	if r.lookup == nil {
		return StandIn, false, nil
	}
	value, found := r.lookup(name)
	if !found {
		return "", false, MissingSecretError(name)
	}
	r.hider.add(value)
	r.hider.addFromURL(value)
	return value, true, nil
}

// A MissingSecretError is the name of a secret that a config needs.
type MissingSecretError string

func (e MissingSecretError) Error() string { return fmt.Sprintf("secret %q is not set", string(e)) }

// resolve changes a node, which is under these keys, and all below it.
func (r *resolver) resolve(node *yaml.Node, keys ...string) error {
	if name := child(child(node, "secret"), "name"); name != nil && len(node.Content) == 2 {
		*node = yaml.Node{Kind: yaml.ScalarNode, Line: node.Line, Anchor: node.Anchor, Value: openMark + name.Value + closeMark}
	}
	if node.Kind == yaml.ScalarNode {
		if err := r.resolveText(node, keys); err != nil {
			return fmt.Errorf("line %d: %s: %w", node.Line, strings.Join(keys, "."), err)
		}
	}
	for i, below := range node.Content {
		var err error
		switch {
		case node.Kind == yaml.SequenceNode:
			err = r.resolve(below, keys...)
		case i%2 == 1:
			err = r.resolve(below, append(keys, node.Content[i-1].Value)...)
		case markedReference.MatchString(below.Value):
			err = fmt.Errorf("line %d: a secret can stand only in a value, not in a key", below.Line)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *resolver) resolveText(node *yaml.Node, keys []string) error {
	text := node.Value
	switch tagged := !strings.HasPrefix(node.ShortTag(), "!!") && node.Tag != config.StandIn; {
	case brokenReference.MatchString(text):
		return errors.New("a secret is written ${{ secrets.NAME }}, with letters, digits and _ in its name")
	case tagged || node.Anchor != "" && text == "" && !slices.Contains(keys, "transforms"):
		return errors.New("YAML gives a meaning to the ! or & that begins the value; put the text in quotes")
	}
	var out strings.Builder
	start, end := urlStart.FindStringSubmatchIndex(text), 0
	for _, at := range markedReference.FindAllStringSubmatchIndex(text, -1) {
		value, known, err := r.value(text[at[2]:at[3]])
		if err != nil {
			return err
		}
		if start != nil {
			if value = escapeInURL(value); at[0] >= start[4] && at[0] < start[5] {
				value = strings.NewReplacer("%3A", ":", "%5B", "[", "%5D", "]").Replace(value) // of a host and port
			}
		}
		out.WriteString(text[end:at[0]] + value)
		end, node.Style = at[1], yaml.DoubleQuotedStyle
		if !known {
			node.Tag = config.StandIn
			r.chainUnknown = r.chainUnknown || slices.Index(keys, "transforms") == 0
		} else if node.Tag != config.StandIn {
			node.Tag = "!!str"
		}
	}
	node.Value = out.String() + text[end:]
	return nil
}

// escapeInURL makes text mean only itself, in any part of a URL.
func escapeInURL(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

// child returns the value of a key in a map, or nil.
func child(node *yaml.Node, key string) (value *yaml.Node) {
	if node != nil && node.Kind == yaml.MappingNode {
		_ = config.ReadTree("", node, config.Entries(func(name string) config.Shape { // the map is read strictly later
			return config.Raw(func(found *yaml.Node) error {
				if name == key {
					value = found
				}
				return nil
			})
		}))
	}
	return value
}
