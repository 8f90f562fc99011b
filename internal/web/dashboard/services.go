package dashboard

import (
	"context"
	"errors"
	"net/url"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/agent/deploy"
	"github.com/leatstream/leat/internal/connector"
)

type taskRow struct {
	Name, State string
	Node        int
	client.TaskStatus
}

func taskRowOf(t client.Task) taskRow {
	return taskRow{t.Spec.Name, t.State.String(), t.Node, t.TaskStatus}
}

type connectorRow struct {
	taskRow
	Type, Topic string
}

func connectorsView(ctx context.Context, c *client.Client, _ url.Values) (any, error) {
	tasks, err := c.Admin().Tasks(ctx, connector.TaskKind)
	return rows(tasks, func(t client.Task) connectorRow {
		return connectorRow{taskRowOf(t), t.Spec.Labels[connector.TypeLabel], t.Spec.Labels[connector.TopicLabel]}
	}), err
}

func schemasView(ctx context.Context, c *client.Client, _ url.Values) (any, error) {
	versions, err := c.Admin().SchemaVersions(ctx, "")
	return append([]client.SchemaVersion{}, versions...), err
}

type laneRow struct {
	Agent, Node, Name, Kind string
	// Topic is that of its feed or its commands.
	Topic  string   `json:",omitempty"`
	From   string   `json:",omitempty"`
	Reduce string   `json:",omitempty"`
	Feed   *taskRow `json:",omitempty"`
	Error  string   `json:",omitempty"`
}

func agentsView(ctx context.Context, c *client.Client, _ url.Values) (any, error) {
	definitions, _, err := c.Admin().Definitions(ctx, deploy.Kind)
	if err != nil {
		return nil, err
	}
	tasks, err := c.Admin().Tasks(ctx, deploy.FeedKind)
	if err != nil && !errors.Is(err, client.ErrDenied) { // only an admin may see how feeds are doing
		return nil, err
	}
	feeds := map[string]*taskRow{}
	for _, t := range tasks {
		feeds[t.Spec.Name] = new(taskRowOf(t))
	}
	lanes := []laneRow{}
	for _, d := range definitions {
		t, err := deploy.Parse([]byte(d.Text))
		if err != nil {
			lanes = append(lanes, laneRow{Agent: d.Name, Error: err.Error()})
		}
		for _, l := range t.Lanes {
			row := laneRow{Agent: t.Name, Node: t.Node.String(), Name: l.Name, Kind: string(l.Kind), Topic: l.Topic, Reduce: string(l.Reduce)}
			if l.Feed != nil {
				row.Topic, row.Feed = l.Feed.Topic, feeds[deploy.FeedName(t, l)]
			} else if l.From != nil {
				row.From = l.From.Node.String() + " " + l.From.Lane
			}
			lanes = append(lanes, row)
		}
	}
	return lanes, nil
}
