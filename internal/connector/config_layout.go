package connector

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/chains"
	"github.com/leatstream/leat/internal/config"
)

// A layout reads a file into a Config.
type layout struct {
	*Config
	kinds    Kinds
	root     *yaml.Node
	resolver resolver

	flat                bool // it has no `meta`
	direction, protocol string
	inlineSecrets       map[string]string
}

var (
	ignored   = config.Raw(func(*yaml.Node) error { return nil })
	plainName = regexp.MustCompile(`^\w[\w.-]{0,99}$`)
)

// read goes over the file twice, since the type, wherever it stands, says what else may be there.
func (l *layout) read() error {
	l.flat = child(l.root, "meta") == nil
	head, headKey := l.root, ""
	if !l.flat {
		head, headKey = child(l.root, "meta"), "meta"
	}
	if err := l.readSecrets(child(head, "secrets"), strings.TrimPrefix(headKey+".secrets", ".")); err != nil {
		return err
	}
	l.SecretNames, l.chainUnknown = l.resolver.names, l.resolver.chainUnknown
	if err := config.ReadTree(headKey, head, config.Checked{Shape: l.headKeys(), Check: l.chooseKind}); err != nil {
		return err
	} else if l.Settings == nil {
		return fmt.Errorf(`line %d: the config needs "name", "type" and "topic", and none of them can be a secret`, head.Line)
	}
	return l.readBody(head)
}

func (l *layout) headKeys() config.Keys {
	keys := config.Keys{
		"name":         config.Parsed(&l.Name, parseName),
		"type":         config.Parsed(&l.Type, parseName),
		"version":      config.Text(&l.Version),
		"topic":        config.Forms{Single: config.Text(&l.Topic), Map: config.Raw(l.takeTopicConfig)},
		"create-topic": config.Bool(&l.CreateTopic),
		"direction":    config.Choice(&l.direction, "source", "sink"),
		"protocol":     config.Choice(&l.protocol, "lines", "jsonl"),
		"node":         config.Int(&l.Node, 1, math.MaxInt32),
		"on-error":     config.Parsed(&l.OnError, chains.ParseOnError),
		"producer":     l.producerKeys(),
		"consumer":     l.consumer.keys(),
		"secrets":      ignored,
	}
	if l.flat {
		keys["apiVersion"], keys["parameters"], keys["transforms"] = ignored, ignored, ignored
		for _, name := range l.builtInNames() {
			keys[name] = config.Refused(`belongs to the layout with "meta"; without that, call it "parameters"`)
		}
	} else {
		keys["transforms"] = config.Refused(`belongs beside "meta", not under it`)
	}
	return keys
}

func parseName(text string) (string, error) {
	if !plainName.MatchString(text) {
		return "", fmt.Errorf("%q is not a valid name; use up to 100 of A-Z a-z 0-9 . _ - and begin with neither . nor -", text)
	}
	return text, nil
}

func (l *layout) takeTopicConfig(node *yaml.Node) error {
	name := child(child(node, "meta"), "name")
	if name == nil {
		return errors.New("expected a topic's name, or its config with {meta: {name: NAME}}")
	}
	l.Topic, l.TopicConfig = name.Value, node
	return nil
}

func (l *layout) builtInNames() (names []string) {
	for _, kind := range slices.Sorted(maps.Keys(l.kinds)) {
		if name := baseName(kind); name != "*" {
			names = append(names, name)
		}
	}
	return slices.Compact(names)
}

func baseName(kind string) string {
	return strings.TrimSuffix(strings.TrimSuffix(kind, "-source"), "-sink")
}

func (l *layout) chooseKind() error {
	for _, required := range [][2]string{{"name", l.Name}, {"type", l.Type}, {"topic", l.Topic}} {
		if required[1] == "" {
			return fmt.Errorf("key %q is missing", required[0])
		}
	}
	if lower := strings.ToLower(l.Type); slices.Contains(l.builtInNames(), baseName(lower)) {
		l.Type = lower
	}
	base := baseName(l.Type)
	suffix := strings.TrimPrefix(l.Type[len(base):], "-")
	l.Sink, l.JSONL = cmp.Or(suffix, l.direction) == "sink", l.protocol == "jsonl"
	if l.direction != "" && l.direction != l.Direction() {
		return fmt.Errorf("type %q is a %s, but direction says %s; leave the direction out", l.Type, l.Direction(), l.direction)
	}
	kind := l.kinds[base+"-"+l.Direction()]
	if l.custom = kind == nil; l.custom {
		kind = l.kinds["*-"+l.Direction()]
		l.likelyType, _ = config.Closest(l.Type, slices.DeleteFunc(slices.Concat(slices.Sorted(maps.Keys(l.kinds)), l.builtInNames()),
			func(name string) bool { return name[0] == '*' || name == l.Type }))
	}
	switch {
	case l.custom && slices.Contains(l.builtInNames(), l.Type):
		other := map[bool]string{true: "source", false: "sink"}[l.Sink]
		return fmt.Errorf(`type %q has no %s; did you mean "%s-%s"?`, l.Type, l.Direction(), l.Type, other)
	case kind == nil:
		return fmt.Errorf("there is no type %q%s", l.Type, l.TypeAdvice())
	case !l.custom && l.protocol != "":
		return fmt.Errorf(`key "protocol" is for your own connectors, not for type %q`, l.Type)
	case l.OnError.DeadLetter == l.Topic:
		return fmt.Errorf("topic %q cannot take its own dead letters; choose another topic for them", l.Topic)
	}
	l.Settings = kind(l.Origin)
	return nil
}

// TypeAdvice is the end of a message about a type that may be misspelt, or else empty.
func (c *Config) TypeAdvice() string {
	if c.likelyType == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean type %q?", c.likelyType)
}

// readBody reads the kind's settings and the chain.
func (l *layout) readBody(head *yaml.Node) error {
	var section *yaml.Node
	name := "parameters"
	if !l.flat && !l.custom {
		name = baseName(l.Type)
	}
	takeSection := func(key string) config.Shape {
		return config.Raw(func(node *yaml.Node) error {
			if section != nil {
				return fmt.Errorf("the settings are already under %q", name)
			}
			section, name = node, key
			return nil
		})
	}
	keys := config.Keys{}
	for key := range l.headKeys() {
		if keys[key] = ignored; !l.flat {
			keys[key] = config.Refused(`belongs under "meta"`)
		}
	}
	if !l.flat {
		for _, key := range []string{"parameters", "custom", baseName(l.Type)} {
			if spelt := strings.ReplaceAll(key, "_", "-"); keys[spelt] == nil && (l.custom || key != "custom") {
				keys[spelt] = takeSection(key)
			}
		}
	}
	keys["meta"], keys["apiVersion"], keys["transforms"] = ignored, ignored, chains.Transforms(&l.Steps)
	if l.flat {
		keys["parameters"] = takeSection("parameters")
	}
	if err := config.ReadTree("", l.root, keys); err != nil {
		if strings.Contains(err.Error(), "unknown key") && l.likelyType != "" {
			return fmt.Errorf("line %d: type %q is not built in%s", child(head, "type").Line, l.Type, l.TypeAdvice())
		}
		return err
	}
	if section == nil { // so that the kind says what is required
		section = &yaml.Node{Kind: yaml.MappingNode, Line: child(head, "type").Line}
	}
	if l.flat && !l.custom {
		l.takeModules(section)
	}
	return config.ReadTree(name, section, l.Settings.Shape())
}

// takeModules moves the parameters that name a SmartModule to the head of the chain.
func (l *layout) takeModules(parameters *yaml.Node) {
	if parameters.Kind != yaml.MappingNode {
		return
	}
	kinds := map[string]string{"filter": "filter", "map": "map", "filter-map": "filter-map", "arraymap": "array-map", "array-map": "array-map", "aggregate": "aggregate"}
	var rest []*yaml.Node
	var steps []client.Step
	for entry := range slices.Chunk(parameters.Content, 2) {
		if kind := kinds[strings.ReplaceAll(entry[0].Value, "_", "-")]; kind != "" && entry[1].ShortTag() == "!!str" {
			steps = append(steps, client.Step{Module: entry[1].Value, Kind: kind})
		} else {
			rest = append(rest, entry...)
		}
	}
	parameters.Content, l.Steps = rest, append(steps, l.Steps...)
}
