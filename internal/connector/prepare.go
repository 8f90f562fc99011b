package connector

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/chains"
	"github.com/leatstream/leat/internal/transform"
)

// CreateTopics creates those of the connector's topics that are missing, if its config
// allows that. The options are for its own topic.
func (c *Config) CreateTopics(ctx context.Context, admin *client.Admin, options ...client.TopicOption) error {
	return c.forMissingTopics(ctx, admin, admin.CreateTopic, options)
}

// CheckTopics returns the error that CreateTopics would, and creates nothing.
func (c *Config) CheckTopics(ctx context.Context, admin *client.Admin, options ...client.TopicOption) error {
	return c.forMissingTopics(ctx, admin, admin.CheckTopic, options)
}

// CheckChain starts the chain's modules here, unless they need a secret that is not known.
// It leaves out those with a registry of their own, which perhaps only a node can reach.
func (c *Config) CheckChain(ctx context.Context, cluster *client.Client, engine transform.Engine) error {
	if len(c.Steps) == 0 || c.chainUnknown {
		return nil
	}
	runner, err := chains.Open(ctx, slices.DeleteFunc(slices.Clone(c.Steps), chains.NamesRegistry), chains.Options{Engine: engine, Client: cluster})
	if err != nil {
		return c.Hide(err)
	}
	return runner.Close(ctx)
}

func (c *Config) forMissingTopics(ctx context.Context, admin *client.Admin, create func(context.Context, string, ...client.TopicOption) error, options []client.TopicOption) error {
	for _, topic := range []string{c.Topic, c.OnError.DeadLetter} {
		if topic == "" {
			continue
		}
		_, err := admin.Topic(ctx, topic)
		if errors.Is(err, client.ErrTopicNotFound) {
			if !c.CreateTopic {
				return fmt.Errorf("topic %q does not exist, and create_topic is false; run `leat topic create %s`", topic, topic)
			}
			err = create(ctx, topic, options...)
		}
		if err != nil && !errors.Is(err, client.ErrTopicExists) {
			return err
		}
		options = nil
	}
	return nil
}
