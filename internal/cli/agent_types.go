package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/agent/deploy"
	"github.com/leatstream/leat/internal/agent/spec"
	"github.com/leatstream/leat/internal/chains"
)

func agentTypeNames(ctx context.Context, admin *client.Admin) ([]string, error) {
	all, _, err := admin.Definitions(ctx, deploy.Kind)
	return convert(all, func(d client.Definition) string { return d.Name }), err
}

func newAgentDeleteCommand(a *app) *cobra.Command {
	types := resource{noun: "agent type", names: agentTypeNames, delete: func(admin *client.Admin, ctx context.Context, name string) error {
		return deploy.Delete(ctx, admin, name)
	}}
	return newDeleteCommand(a, types, "Delete agent types, with their state and their feeds", "  leat agent delete city station")
}

func newAgentCreateCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create",
		Short: "Create the agent types of a YAML file",
		Long: `Create the agent types of a YAML file, all or none, with their state topics and their feeds.
Topics that the lanes name are created too, unless they exist.`,
		Example: "  leat agent create -c agents.yaml",
	}
	var path string
	addConfigFlag(cmd, &path, "read the agent types from this YAML `FILE`")
	dryRun := cmd.Flags().BoolP("dry-run", "d", false, "check the types and their feeds' chains, and change nothing")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		types, err := readAgentTypes(path)
		if err != nil {
			return err
		}
		return a.withClient(cmd.Context(), func(ctx context.Context, c *client.Client) error { return a.createAgentTypes(ctx, c, types, *dryRun) })
	}
	return cmd
}

func (a *app) createAgentTypes(ctx context.Context, c *client.Client, types []spec.Type, dryRun bool) error {
	store, outcome := deploy.Create, "created"
	if dryRun {
		store, outcome = deploy.Check, "is valid"
	}
	if err := checkFeedChains(ctx, c, types); err != nil {
		return err
	}
	if err := store(ctx, c.Admin(), types); err != nil {
		return err
	}
	for _, t := range types {
		a.say("agent type %q %s", t.Name, outcome)
	}
	return nil
}

func readAgentTypes(path string) ([]spec.Type, error) {
	if path == "" {
		return nil, usageErrorf("the config is missing; pass -c FILE")
	}
	text, err := readText(path, spec.MaxFileBytes+1)
	if err != nil {
		return nil, err
	}
	types, err := spec.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return types, nil
}

// checkFeedChains starts each feed's modules here, so that a mistake in one creates nothing.
func checkFeedChains(ctx context.Context, c *client.Client, types []spec.Type) error {
	for _, t := range types {
		for _, l := range t.Lanes {
			if l.Feed == nil || len(l.Feed.Steps) == 0 {
				continue
			}
			runner, err := chains.Open(ctx, l.Feed.Steps, chains.Options{Engine: newEngine(), Client: c})
			if err == nil {
				err = runner.Close(ctx)
			}
			if err != nil {
				return fmt.Errorf("agent type %q, lane %q: %w", t.Name, l.Name, err)
			}
		}
	}
	return nil
}

func newAgentListCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the agent types, and how their feeds are doing", Example: "  leat agent list"}
	out := a.addOutputFlag(cmd)
	cmd.RunE = a.withAdmin(func(ctx context.Context, admin *client.Admin, _ []string) error {
		all, _, err := admin.Definitions(ctx, deploy.Kind)
		if err != nil {
			return err
		}
		tasks, err := admin.Tasks(ctx, deploy.FeedKind)
		if err != nil && !errors.Is(err, client.ErrDenied) { // only an admin may see how feeds are doing
			return err
		}
		feeds := map[string]client.Task{}
		for _, t := range tasks {
			feeds[t.Spec.Name] = t
		}
		return printList(out, convert(all, func(d client.Definition) agentRow { return newAgentRow(d, feeds) }), "No agent types found")
	})
	return cmd
}

type agentRow struct {
	Name  string    `json:"name" yaml:"name"`
	Node  string    `json:"node" yaml:"node"`
	Topic string    `json:"topic" yaml:"topic"`
	Lanes []laneRow `json:"lanes" yaml:"lanes"`
	// Error is why the definition cannot be read.
	Error string `json:"error,omitempty" yaml:"error,omitempty"`
}

type laneRow struct {
	Name string   `json:"name" yaml:"name"`
	Type string   `json:"type" yaml:"type"`
	Feed *feedRow `json:"feed,omitempty" yaml:"feed,omitempty"`
}

type feedRow struct {
	Topic        string     `json:"topic" yaml:"topic"`
	Status       string     `json:"status" yaml:"status"`
	Node         int        `json:"node" yaml:"node"`
	Taken        int64      `json:"records_in" yaml:"records_in"`
	Written      int64      `json:"records_out" yaml:"records_out"`
	Skipped      int64      `json:"skipped" yaml:"skipped"`
	DeadLettered int64      `json:"dead_letters" yaml:"dead_letters"`
	Lag          int64      `json:"lag" yaml:"lag"`
	Error        string     `json:"last_error" yaml:"last_error"`
	ErrorTime    *time.Time `json:"last_error_time" yaml:"last_error_time"`
}

func newAgentRow(d client.Definition, feeds map[string]client.Task) agentRow {
	row := agentRow{Name: d.Name, Topic: d.Topic, Lanes: []laneRow{}}
	t, err := deploy.Parse([]byte(d.Text))
	if err != nil {
		row.Error = "its definition cannot be read: " + err.Error()
	}
	row.Node = t.Node.String()
	for _, l := range t.Lanes {
		lane := laneRow{Name: l.Name, Type: string(l.Kind)}
		if l.Feed != nil {
			lane.Feed = newFeedRow(l.Feed.Topic, feeds[deploy.FeedName(t, l)])
		}
		row.Lanes = append(row.Lanes, lane)
	}
	return row
}

func newFeedRow(topic string, t client.Task) *feedRow {
	row := &feedRow{
		Topic: topic, Status: "unknown", Node: t.Node, Taken: t.In, Written: t.Out, Skipped: t.Skipped, DeadLettered: t.DeadLettered, Lag: t.Lag,
		Error: t.Error, ErrorTime: onlyIf(!t.ErrorTime.IsZero(), toTheSecond(t.ErrorTime)),
	}
	if t.ID != 0 {
		row.Status = t.State.String()
	}
	return row
}

func (r agentRow) cells() []cell {
	var lanes, feeds, troubles []string
	var lag int64
	if r.Error != "" {
		troubles = append(troubles, r.Error)
	}
	for _, l := range r.Lanes {
		if lanes = append(lanes, l.Name); l.Feed == nil {
			continue
		}
		lag += l.Feed.Lag
		if feeds = append(feeds, l.Name+":"+l.Feed.Status); l.Feed.Error != "" {
			troubles = append(troubles, l.Name+": "+l.Feed.Error)
		}
	}
	return []cell{
		{"Name", r.Name},
		{"Node", orDash(escaped(r.Node))},
		{"Lanes", orDash(strings.Join(lanes, ","))},
		{"Feeds", orDash(strings.Join(feeds, ","))},
		{"Lag", lag},
		{"Last error", orDash(escaped(strings.Join(troubles, "; ")))},
	}
}
