package cli

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/connector"
)

func newConnectorListCommand(a *app) *cobra.Command {
	all := func(admin *client.Admin, ctx context.Context) ([]client.Task, error) {
		return admin.Tasks(ctx, connector.TaskKind)
	}
	return newListCommand(a, "connectors", all, newConnectorRow, "List the cluster's connectors", "  leat connector list")
}

func newConnectorDescribeCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "describe NAME",
		Short:             "Show a connector's state, counts, last error and config",
		Example:           "  leat connector describe bikes",
		ValidArgsFunction: firstArgument(a.completeFrom(connectorNames)),
	}
	out := a.addOutputFlag(cmd)
	cmd.RunE = a.withAdmin(func(ctx context.Context, admin *client.Admin, args []string) error {
		t, err := admin.Task(ctx, connector.TaskKind, args[0])
		if err != nil {
			return err
		}
		row := newConnectorRow(t)
		return out.print(row, func(w io.Writer) {
			writeLabelled(w, connectorDetails(row))
			fmt.Fprintln(w, "Config:")
			for line := range strings.Lines(row.Config) {
				fmt.Fprintln(w, " ", escaped(strings.TrimSuffix(line, "\n")))
			}
		})
	})
	return cmd
}

type connectorRow struct {
	Name         string     `json:"name" yaml:"name"`
	Type         string     `json:"type" yaml:"type"`
	Version      string     `json:"version" yaml:"version"`
	Direction    string     `json:"direction" yaml:"direction"`
	Topic        string     `json:"topic" yaml:"topic"`
	Status       string     `json:"status" yaml:"status"`
	Node         int        `json:"node" yaml:"node"`
	Taken        int64      `json:"records_in" yaml:"records_in"`
	Delivered    int64      `json:"records_out" yaml:"records_out"`
	Skipped      int64      `json:"skipped" yaml:"skipped"`
	DeadLettered int64      `json:"dead_letters" yaml:"dead_letters"`
	Lag          int64      `json:"lag" yaml:"lag"`
	Restarts     int64      `json:"restarts" yaml:"restarts"`
	Error        string     `json:"last_error" yaml:"last_error"`
	ErrorTime    *time.Time `json:"last_error_time" yaml:"last_error_time"`
	Secrets      []string   `json:"secrets" yaml:"secrets"`
	Config       string     `json:"config,omitempty" yaml:"config,omitempty"`
}

func newConnectorRow(t client.Task) connectorRow {
	labels := t.Spec.Labels
	return connectorRow{
		Name: t.Spec.Name, Type: labels[connector.TypeLabel], Version: labels[connector.VersionLabel],
		Direction: labels[connector.DirectionLabel], Topic: labels[connector.TopicLabel], Status: t.State.String(), Node: t.Node,
		Taken: t.In, Delivered: t.Out, Skipped: t.Skipped, DeadLettered: t.DeadLettered, Lag: t.Lag, Restarts: t.Restarts,
		Error: t.Error, ErrorTime: onlyIf(!t.ErrorTime.IsZero(), toTheSecond(t.ErrorTime)),
		Secrets: append([]string{}, t.Spec.Secrets...), Config: t.Spec.Description,
	}
}

func (c connectorRow) cells() []cell {
	return []cell{
		{"Name", c.Name},
		{"Type", c.Type},
		{"Version", orDash(escaped(c.Version))},
		{"Status", c.Status},
		{"Topic", c.Topic},
		{"Node", orDash(c.Node)},
		{"Delivered", c.Delivered},
		{"Lag", c.Lag},
	}
}

type connectorDetails connectorRow

func (c connectorDetails) cells() []cell {
	lastError := escaped(c.Error)
	if c.ErrorTime != nil {
		lastError = c.ErrorTime.Format(time.RFC3339) + " " + lastError
	}
	return append(connectorRow(c).cells(),
		cell{"Direction", c.Direction},
		cell{"Taken", c.Taken},
		cell{"Skipped", c.Skipped},
		cell{"Dead letters", c.DeadLettered},
		cell{"Restarts", c.Restarts},
		cell{"Last error", orDash(lastError)},
		cell{"Secrets", commaList(c.Secrets)},
	)
}
