package connector

import (
	"errors"
	"fmt"
	"regexp"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/chains"
	"github.com/leatstream/leat/internal/config"
)

// MaxConfigBytes is the size of the largest config.
const MaxConfigBytes = 64 << 10

// A Config is a connector's file, in either of Fluvio's layouts. It serves one Runner.
type Config struct {
	Origin
	Name, Version, Topic string
	Sink                 bool
	CreateTopic          bool
	// TopicConfig is set if the topic is given as a whole topic config, for ReadTree.
	TopicConfig *yaml.Node
	// Node is the one that the connector is pinned to, or zero.
	Node    int
	OnError chains.OnError
	Steps   []client.Step
	// SecretNames are those that the config takes from outside.
	SecretNames []string
	Settings    Settings

	text []byte
	// chainUnknown is set if a step needs a secret that is not known.
	chainUnknown bool
	producer     []client.ProducerOption
	linger       time.Duration
	consumer     consumerConfig
	custom       bool
	// likelyType is the built-in type that a custom one may be a misspelling of.
	likelyType string
	hider      *hider
}

var unknownAnchor = regexp.MustCompile(`(?s)unknown anchor .*`)

// Parse reads a config. Its errors name the line and the key, and show no secret. With nil
// for secrets, it checks what can be checked without their values, and the config cannot be run.
func Parse(text []byte, kinds Kinds, secrets Secrets) (*Config, error) {
	if len(text) > MaxConfigBytes {
		return nil, fmt.Errorf("a connector's config may have %d KiB at most", MaxConfigBytes>>10)
	}
	root, err := config.ParseTree(markReferences(text))
	if err != nil { // what YAML takes for an anchor's name may be a password
		return nil, errors.New(unknownAnchor.ReplaceAllString(err.Error(), "a value that begins with * names no anchor; put the text in quotes"))
	} else if root == nil || root.ShortTag() == "!!null" {
		return nil, errors.New(`the config is empty; it needs "name", "type" and "topic"`)
	}
	c := &Config{text: text, CreateTopic: true, hider: new(hider), consumer: consumerConfig{commitPeriod: time.Second}}
	l := &layout{Config: c, kinds: kinds, root: root, resolver: resolver{lookup: secrets, hider: c.hider}}
	if err := l.read(); err != nil {
		return nil, c.hider.error(err)
	}
	return c, nil
}

// Needs returns what a node must have to run the connector.
func (c *Config) Needs() Needs {
	if needy, ok := c.Settings.(interface{ Needs() Needs }); ok {
		return needy.Needs()
	}
	return Needs{}
}

// Direction is "source" or "sink".
func (c *Config) Direction() string {
	if c.Sink {
		return "sink"
	}
	return "source"
}

// Hide returns an error that says the same without the config's secrets.
func (c *Config) Hide(err error) error { return c.hider.error(err) }
