package connector

import (
	"errors"
	"math"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/config"
)

// readSecrets reads `secrets`, which is a map of values or a list of names, and then puts
// the values into the rest of the file.
func (l *layout) readSecrets(section *yaml.Node, key string) error {
	l.Secrets = map[string]string{}
	if section != nil {
		if err := l.resolver.resolve(section, key); err != nil {
			return err
		}
		if err := config.ReadTree(key, section, l.secretsShape()); err != nil {
			return err
		}
		*section = yaml.Node{Kind: yaml.MappingNode, Line: section.Line} // its values are not to be resolved twice
	}
	l.resolver.inline = l.inlineSecrets
	defer l.hider.addFromConfig(l.root)
	return l.resolver.resolve(l.root)
}

func (l *layout) secretsShape() config.Shape {
	declare := config.Value(func(name string) (err error) {
		l.Secrets[name], _, err = l.resolver.value(name)
		return err
	})
	inline := func(name string) config.Shape {
		return config.Value(func(value string) error {
			l.hider.add(value)
			l.hider.addFromURL(value)
			l.Secrets[name], l.inlineSecrets[name] = value, value
			return nil
		})
	}
	l.inlineSecrets = map[string]string{}
	return config.Forms{
		Single: config.Refused("needs a map of names to values, or a list such as [{name: API_TOKEN}]"),
		Map:    config.Entries(inline),
		List:   config.List(func() config.Shape { return config.Forms{Single: declare, Map: config.Keys{"name": declare}} }),
	}
}

func (c *Config) producerKeys() config.Shape {
	return config.Keys{
		"linger": durationOrZero(&c.linger),
		"batch-size": config.Value(func(text string) error {
			var size int
			err := config.Size(&size)(text)
			c.producer = append(c.producer, client.BatchSize(size))
			return err
		}),
		"compression": config.Value(func(text string) error {
			compression, err := batch.ParseCompression(strings.ToLower(text))
			c.producer = append(c.producer, client.Compress(compression))
			return err
		}),
	}
}

// A consumerConfig is the `consumer` section.
type consumerConfig struct {
	id           string
	partitions   []int
	maxBytes     int
	start        client.ConsumerOption
	commitPeriod time.Duration
}

func (c *consumerConfig) keys() config.Shape {
	partition := config.Value(func(text string) error {
		var n int
		if config.Int(&n, 0, math.MaxInt32)(text) != nil {
			return errors.New("expected all, a partition's number, or a list of numbers")
		}
		c.partitions = append(c.partitions, n)
		return nil
	})
	allOrOne := config.Value(func(text string) error {
		if strings.EqualFold(text, "all") {
			return nil
		}
		return partition(text)
	})
	return config.Keys{
		"id":        config.Parsed(&c.id, parseName),
		"partition": config.Forms{Single: allOrOne, List: config.List(func() config.Shape { return partition })},
		"max-bytes": config.Size(&c.maxBytes),
		"offset": config.Keys{
			"strategy":     config.Value(checkStrategy),
			"start":        c.startShape(),
			"flush-period": Duration(&c.commitPeriod),
		},
	}
}

func checkStrategy(text string) error {
	if strings.EqualFold(text, "none") {
		return errors.New("none is not supported, since a sink without a stored position misses records when it restarts; use auto")
	}
	return config.Choice(new(string), "auto", "manual")(text)
}

func (c *consumerConfig) startShape() config.Shape {
	counted := func(option func(int64) client.ConsumerOption) config.Value {
		return func(text string) error {
			if c.start != nil {
				return errors.New("there can be only one start")
			}
			var n int
			err := config.Int(&n, 0, math.MaxInt)(text)
			c.start = option(int64(n))
			return err
		}
	}
	return config.Forms{
		Single: config.Value(func(text string) error {
			var fromEnd bool
			err := config.Either(&fromEnd, "end", "beginning")(text)
			if fromEnd {
				c.start = client.FromEnd(0)
			}
			return err
		}),
		Map: config.Keys{"absolute": counted(client.FromOffset), "from-beginning": counted(client.FromHead), "from-end": counted(client.FromEnd)},
	}
}

func (c *consumerConfig) options() (options []client.ConsumerOption) {
	if c.start != nil {
		options = append(options, c.start)
	}
	if c.partitions != nil {
		options = append(options, client.OnlyPartitions(c.partitions...))
	}
	if c.maxBytes > 0 {
		options = append(options, client.FetchBytes(c.maxBytes))
	}
	return options
}
