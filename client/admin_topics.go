package client

import (
	"context"
	"crypto/rand"
	"math"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A Topic is a topic's name and settings.
type Topic struct {
	Name          string
	Partitions    int
	Replicas      int
	MinInSync     int
	Buffered      bool
	SegmentSize   int64
	MaxRecordSize int64
}

// A TopicOption is a setting of a new topic.
type TopicOption func(*leatv1.TopicConfig) error

// Partitions is how many logs the topic is spread over. The default is one.
func Partitions(n int) TopicOption {
	return func(c *leatv1.TopicConfig) error { return setCount(&c.Partitions, "partitions", n) }
}

// Replicas is how many nodes keep each partition.
func Replicas(n int) TopicOption {
	return func(c *leatv1.TopicConfig) error { return setCount(&c.Replicas, "replicas", n) }
}

// MinInSync is the fewest replicas that must have a record before it is
// acknowledged. The default is a majority.
func MinInSync(n int) TopicOption {
	return func(c *leatv1.TopicConfig) error { return setCount(&c.MinInSync, "min-in-sync", n) }
}

// Buffered has records acknowledged once written, before they are synced. A
// power cut can then lose the last ones, though never one that a consumer saw.
func Buffered() TopicOption {
	return func(c *leatv1.TopicConfig) error {
		c.Durability = leatv1.Durability_DURABILITY_BUFFERED
		return nil
	}
}

// SegmentSize is the size in bytes at which a partition begins a new file. The
// default is 1 GiB.
func SegmentSize(bytes int64) TopicOption {
	return func(c *leatv1.TopicConfig) error { return setSize(&c.SegmentBytes, "segment-size", bytes) }
}

// MaxRecordSize limits a record's key, value and headers together. The default
// is 32 MiB, and the most is 64 MiB.
func MaxRecordSize(bytes int64) TopicOption {
	return func(c *leatv1.TopicConfig) error { return setSize(&c.MaxRecordBytes, "max-record-size", bytes) }
}

// setSize refuses zero, which the controller would read as a wish for the default.
func setSize(field *int64, name string, value int64) error {
	if value < 1 {
		return wire.Invalid.Errorf("%s cannot be %d", name, value)
	}
	*field = value
	return nil
}

func setCount(field *int32, name string, value int) error {
	if value > math.MaxInt32 {
		return wire.Invalid.Errorf("%s cannot be as high as %d", name, value)
	}
	*field = int32(value)
	return setSize(new(int64), name, int64(value))
}

// CreateTopic returns once the topic is ready to use.
func (a *Admin) CreateTopic(ctx context.Context, name string, options ...TopicOption) error {
	config := &leatv1.TopicConfig{}
	for _, option := range options {
		if err := option(config); err != nil {
			return err
		}
	}
	_, err := command(ctx, a.client, leatv1.AdminClient.CreateTopic, &leatv1.CreateTopicRequest{RequestId: rand.Text(), Name: name, Config: config})
	return err
}

// DeleteTopic removes a topic and its records. Its producers and consumers fail
// with ErrTopicNotFound.
func (a *Admin) DeleteTopic(ctx context.Context, name string) error {
	_, err := command(ctx, a.client, leatv1.AdminClient.DeleteTopic, &leatv1.DeleteTopicRequest{RequestId: rand.Text(), Name: name})
	return err
}

// Topic returns one topic's settings.
func (a *Admin) Topic(ctx context.Context, name string) (Topic, error) {
	l, err := a.client.layout(ctx, name)
	return topicOf(l.GetTopic()), err
}

// Topics lists the topics by name.
func (a *Admin) Topics(ctx context.Context) ([]Topic, error) {
	response, err := query(ctx, a.client, leatv1.AdminClient.ListTopics, &leatv1.ListTopicsRequest{})
	return convert(response.GetTopics(), topicOf), err
}

func topicOf(topic *leatv1.Topic) Topic {
	config := topic.GetConfig()
	return Topic{
		Name:          topic.GetName(),
		Partitions:    int(config.GetPartitions()),
		Replicas:      int(config.GetReplicas()),
		MinInSync:     int(config.GetMinInSync()),
		Buffered:      config.GetDurability() == leatv1.Durability_DURABILITY_BUFFERED,
		SegmentSize:   config.GetSegmentBytes(),
		MaxRecordSize: config.GetMaxRecordBytes(),
	}
}
