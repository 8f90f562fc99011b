package dashboard

import (
	"context"
	"net/url"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/version"
)

func clusterView(ctx context.Context, c *client.Client, _ url.Values) (any, error) {
	nodes, err := c.Admin().Nodes(ctx)
	if err != nil {
		return nil, err
	}
	health, err := c.Admin().Health(ctx)
	return struct {
		Version string
		Nodes   []client.Node
		client.Health
	}{version.Release(), nodes, health}, err
}

// A consumerRow sums up a consumer's positions in one topic.
type consumerRow struct {
	Name, Topic         string
	Partitions, Members int
	Lag                 int64
	// Committed is the Unix millisecond of its latest commit.
	Committed int64  `json:",omitempty"`
	Error     string `json:",omitempty"`

	members map[string]bool
}

func consumersView(ctx context.Context, c *client.Client, _ url.Values) (any, error) {
	positions, err := c.Admin().Consumers(ctx)
	consumers := []*consumerRow{}
	var row *consumerRow
	for _, p := range positions { // by name and topic
		if row == nil || row.Name != p.Name || row.Topic != p.Topic {
			row = &consumerRow{Name: p.Name, Topic: p.Topic, members: map[string]bool{}}
			consumers = append(consumers, row)
		}
		row.add(p)
	}
	return consumers, err
}

func (row *consumerRow) add(p client.ConsumerPosition) {
	row.Partitions++
	row.Lag += p.Lag
	row.Committed = max(row.Committed, p.LastSeen.UnixMilli())
	if p.Member != "" {
		row.members[p.Member] = true
		row.Members = len(row.members)
	}
	if p.Err != nil {
		row.Error = p.Err.Error()
	}
}
