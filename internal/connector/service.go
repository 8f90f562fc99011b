package connector

import (
	"context"
	"errors"
	"slices"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/service"
	"github.com/leatstream/leat/internal/task"
)

// TaskKind is the kind of task that a connector is.
const TaskKind = "connector"

// The labels of a connector's task.
const (
	TypeLabel      = "type"
	VersionLabel   = "version"
	DirectionLabel = "direction"
	TopicLabel     = "topic"
)

func (n Needs) abilities() (abilities []string) {
	if n.Files {
		abilities = append(abilities, "a --files-dir")
	}
	if n.Executable {
		abilities = append(abilities, "a --connector-dir")
	}
	return abilities
}

// TaskSpec returns the task that runs the connector in a cluster.
func (c *Config) TaskSpec() client.TaskSpec {
	needs := c.Needs()
	spec := client.TaskSpec{
		Kind: TaskKind, Name: c.Name, Config: c.text, Description: describe(c.text), Secrets: c.SecretNames,
		Labels: map[string]string{TypeLabel: c.Type, VersionLabel: c.Version, DirectionLabel: c.Direction(), TopicLabel: c.Topic},
		Needs:  needs.abilities(), Node: c.Node, Sticky: needs.Stays,
	}
	if c.Sink || slices.ContainsFunc(c.Steps, func(step client.Step) bool { return step.Lookback != client.Lookback{} }) {
		spec.Read = []string{c.Topic}
	}
	if !c.Sink {
		spec.Write = []string{c.Topic}
	}
	if c.OnError.DeadLetter != "" {
		spec.Write = append(spec.Write, c.OnError.DeadLetter)
	}
	return spec
}

// Service has a node run the connectors that the controller gives it.
func Service(kinds Kinds, folders Folders) service.Service {
	return func(node *service.Host) error {
		node.RunTasks(task.Kind{
			Name:      TaskKind,
			Abilities: Needs{Files: folders.Files != "", Executable: folders.Executables != ""}.abilities(),
			Run: func(ctx context.Context, a *task.Assignment) error {
				c, err := parseAssigned(a, kinds)
				if err != nil {
					return Lasting(err)
				}
				return NewRunner(c, Host{
					Client: a.Client, Engine: node.Engine, Meters: node.Meters, Cores: node.Cores, Registries: node.Registries, Log: a.Logger, Progress: a.Progress,
					Files: Files{Dir: folders.Files}, StateDir: a.StateDir, ExecutableDir: folders.Executables,
				}).Run(ctx)
			},
		})
		return nil
	}
}

func parseAssigned(a *task.Assignment, kinds Kinds) (*Config, error) {
	c, err := Parse(a.Config, kinds, SecretsOf(a.Secrets))
	if err != nil {
		return nil, err
	}
	// It was placed without its secrets' values, which may say that it must not move.
	placed, err := Parse(a.Config, kinds, nil)
	if err == nil && c.Needs().Stays && !placed.Needs().Stays && c.Node == 0 {
		return nil, errors.New("a secret has the connector keep data on its node, so pin it to one with `node: ID`")
	}
	return c, err
}
