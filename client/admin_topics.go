package client

import (
	"context"
	"crypto/rand"
	"time"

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
	// RetentionTime and MaxPartitionSize are zero where there is no limit.
	RetentionTime    time.Duration
	MaxPartitionSize int64
	Compact          bool
	// TombstoneTime is zero unless the topic is compacted.
	TombstoneTime time.Duration
	// Compression is the name of the one that producers use, or empty if they choose.
	Compression string
	// SchemaSubject is the subject that values must conform to, or empty.
	SchemaSubject string
}

// CreateTopic returns once the topic is ready to use.
func (a *Admin) CreateTopic(ctx context.Context, name string, options ...TopicOption) error {
	s, err := settingsOf(options)
	if err == nil {
		request := &leatv1.CreateTopicRequest{RequestId: rand.Text(), Name: name, Config: s.config, Placements: s.placements}
		_, err = command(ctx, a.client, leatv1.AdminClient.CreateTopic, request)
	}
	return err
}

// CheckTopic returns the error that CreateTopic would, and creates nothing.
func (a *Admin) CheckTopic(ctx context.Context, name string, options ...TopicOption) error {
	s, err := settingsOf(options)
	if err == nil {
		request := &leatv1.CreateTopicRequest{DryRun: true, Name: name, Config: s.config, Placements: s.placements}
		_, err = query(ctx, a.client, leatv1.AdminClient.CreateTopic, request)
	}
	return err
}

// AlterTopic changes the settings that are given, all or none, and leaves the rest.
// Nodes and running producers follow within moments. The number of partitions cannot
// be changed here, nor that of replicas lowered.
func (a *Admin) AlterTopic(ctx context.Context, name string, options ...TopicOption) error {
	request, err := alteration(name, options)
	if err == nil {
		request.RequestId = rand.Text()
		_, err = command(ctx, a.client, leatv1.AdminClient.AlterTopic, request)
	}
	return err
}

// CheckAlteration returns what AlterTopic would make of a topic, and changes nothing.
func (a *Admin) CheckAlteration(ctx context.Context, name string, options ...TopicOption) (Topic, error) {
	request, err := alteration(name, options)
	if err != nil {
		return Topic{}, err
	}
	request.DryRun = true
	response, err := query(ctx, a.client, leatv1.AdminClient.AlterTopic, request)
	return topicOf(response.GetTopic()), err
}

func alteration(name string, options []TopicOption) (*leatv1.AlterTopicRequest, error) {
	s, err := settingsOf(options)
	if err == nil && s.placements != nil {
		err = wire.Invalid.Errorf("topic %q cannot be given a replica assignment once it exists: move its partitions instead", name)
	}
	return &leatv1.AlterTopicRequest{Name: name, Config: s.config, Fields: s.fields}, err
}

// AddPartitions gives a topic more partitions, and returns once they have leaders.
// Records stay where they are, but most keys pick another partition from then on,
// so a compacted topic refuses.
func (a *Admin) AddPartitions(ctx context.Context, name string, count int) error {
	if count != int(int32(count)) {
		return wire.Invalid.Errorf("topic %q cannot gain %d partitions", name, count)
	}
	_, err := command(ctx, a.client, leatv1.AdminClient.AddPartitions, &leatv1.AddPartitionsRequest{RequestId: rand.Text(), Name: name, Count: int32(count)})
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
		Name:             topic.GetName(),
		Partitions:       int(config.GetPartitions()),
		Replicas:         int(config.GetReplicas()),
		MinInSync:        int(config.GetMinInSync()),
		Buffered:         config.GetDurability() == leatv1.Durability_DURABILITY_BUFFERED,
		SegmentSize:      config.GetSegmentBytes(),
		MaxRecordSize:    config.GetMaxRecordBytes(),
		RetentionTime:    time.Duration(config.GetRetentionMs()) * time.Millisecond,
		MaxPartitionSize: config.GetMaxPartitionBytes(),
		Compact:          config.GetCompact(),
		TombstoneTime:    time.Duration(config.GetTombstoneMs()) * time.Millisecond,
		Compression:      config.GetCompression(),
		SchemaSubject:    config.GetSchemaSubject(),
	}
}
