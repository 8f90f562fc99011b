package dashboard

import (
	"context"
	"net/url"
	"time"

	"github.com/leatstream/leat/client"
)

// A topicRow sums up a topic's partitions.
type topicRow struct {
	Name                 string
	Partitions, Replicas int
	// Written counts all the records that it has ever taken, from which the page gets its rate.
	Written, Records, Bytes int64
	// Unknown counts the partitions that are missing from those sums.
	Unknown, UnderReplicated int `json:",omitempty"`
}

func summaryOf(t client.TopicState) topicRow {
	row := topicRow{Name: t.Topic.Name, Partitions: t.Topic.Partitions, Replicas: t.Topic.Replicas}
	for _, p := range t.Partitions {
		row.Written += p.EndOffset
		row.Records += p.EndOffset - p.StartOffset
		row.Bytes += p.Bytes
		if p.Err != nil {
			row.Unknown++
		}
		if len(p.InSync) < t.Topic.Replicas {
			row.UnderReplicated++
		}
	}
	return row
}

func topicsView(ctx context.Context, c *client.Client, _ url.Values) (any, error) {
	states, err := c.Admin().TopicStates(ctx)
	return struct {
		At     int64
		Topics []topicRow
	}{time.Now().UnixMilli(), rows(states, summaryOf)}, err
}

type partitionRow struct {
	Index, Leader     int
	Replicas, InSync  []int
	Target            []int `json:",omitempty"`
	Start, End, Bytes int64
	Error             string `json:",omitempty"`
}

func topicView(ctx context.Context, c *client.Client, query url.Values) (any, error) {
	topic, err := c.Admin().Topic(ctx, query.Get("name"))
	if err != nil {
		return nil, err
	}
	partitions, err := c.Admin().Partitions(ctx, topic.Name)
	return struct {
		At         int64
		Settings   client.Topic
		Summary    topicRow
		Partitions []partitionRow
	}{
		time.Now().UnixMilli(), topic, summaryOf(client.TopicState{Topic: topic, Partitions: partitions}),
		rows(partitions, func(p client.Partition) partitionRow {
			return partitionRow{p.Partition, p.Leader, p.Replicas, p.InSync, p.Target, p.StartOffset, p.EndOffset, p.Bytes, textOf(p.Err)}
		}),
	}, err
}
