package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/connector"
	"github.com/leatstream/leat/internal/wire"
)

const (
	// startPatience is how long a connector is watched for a mistake that only its node can see.
	startPatience = 10 * time.Second
	startPoll     = 50 * time.Millisecond
)

func newConnectorCreateCommand(a *app) *cobra.Command {
	return withDeployment(a, (*deployment).create, &cobra.Command{
		Use:   "create",
		Short: "Have the cluster run a connector",
		Long: `Have the cluster run a connector, restart it when it fails, and move it when its node dies.
A mistake is reported at once, and leaves no connector. A target that is down is a warning.`,
		Example: `  leat connector create -c bikes.yaml
  leat connector create -c bikes.yaml --dry-run`,
	})
}

func newConnectorUpdateCommand(a *app) *cobra.Command {
	return withDeployment(a, (*deployment).update, &cobra.Command{
		Use:     "update",
		Short:   "Restart a connector with a new config, at the position that it has",
		Example: "  leat connector update -c bikes.yaml",
	})
}

// A deployment is a config on its way to a cluster.
type deployment struct {
	*app
	*connectorFile
	client *client.Client
	admin  *client.Admin
	dryRun bool
}

func withDeployment(a *app, action func(*deployment, context.Context) error, cmd *cobra.Command) *cobra.Command {
	d := &deployment{app: a, connectorFile: addConnectorFileFlag(cmd)}
	cmd.Flags().BoolVarP(&d.dryRun, "dry-run", "d", false, "check the config, its topics, secrets and chain, print it without secrets, and change nothing")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := d.read(nil); err != nil {
			return err
		}
		return a.withClient(cmd.Context(), func(ctx context.Context, c *client.Client) error {
			d.client, d.admin = c, c.Admin()
			return action(d, ctx)
		})
	}
	return cmd
}

func (d *deployment) create(ctx context.Context) error {
	if _, err := d.admin.Task(ctx, connector.TaskKind, d.Name); err == nil {
		return fmt.Errorf("connector %q already exists; change it with `leat connector update`", d.Name)
	} else if !errors.Is(err, client.ErrTaskNotFound) {
		return err
	}
	if err := d.store(ctx, d.admin.CreateTask); err != nil || d.dryRun {
		return err
	}
	started, err := d.awaitStart(ctx)
	if err != nil {
		return fmt.Errorf("connector %q was created, but its start was not seen: %w", d.Name, err)
	}
	if cannotRun(started) && started.In == 0 { // it has nothing to lose
		return errors.Join(errors.New(started.Error), d.admin.DeleteTask(ctx, connector.TaskKind, d.Name))
	}
	return d.tell("created", started)
}

func (d *deployment) update(ctx context.Context) error {
	if _, err := d.admin.Task(ctx, connector.TaskKind, d.Name); err != nil {
		return err
	}
	if err := d.store(ctx, d.admin.UpdateTask); err != nil || d.dryRun {
		return err
	}
	started, err := d.awaitStart(ctx)
	if err != nil {
		return fmt.Errorf("connector %q was updated, but its start was not seen: %w", d.Name, err)
	}
	return d.tell("updated", started)
}

// store checks all that can be checked from here before it changes anything.
func (d *deployment) store(ctx context.Context, store func(context.Context, client.TaskSpec) error) error {
	if err := d.checkSecrets(ctx); err != nil {
		return err
	}
	if err := d.CheckChain(ctx, d.client, newEngine()); err != nil {
		return err
	}
	if err := d.CheckTopics(ctx, d.admin, d.topic.options...); err != nil {
		return err
	}
	if d.dryRun {
		d.say("connector %q is valid as far as can be seen without running it", d.Name)
		if advice := d.TypeAdvice(); advice != "" {
			d.say("warning: type %q is not built in, so it needs an executable of that name%s", d.Type, advice)
		}
		_, err := fmt.Fprint(d.stdout, d.TaskSpec().Description)
		return err
	}
	if err := d.CreateTopics(ctx, d.admin, d.topic.options...); err != nil {
		return err
	}
	return store(ctx, d.TaskSpec())
}

func (d *deployment) checkSecrets(ctx context.Context) error {
	stored, err := secretNames(ctx, d.admin)
	for _, name := range d.SecretNames {
		if err == nil && !slices.Contains(stored, name) {
			err = advise(connector.MissingSecretError(name), "run `leat secret set "+name+"`")
		}
	}
	return err
}

// awaitStart returns the task once its start has something to tell.
func (d *deployment) awaitStart(ctx context.Context) (client.Task, error) {
	for deadline := time.Now().Add(startPatience); ; wire.Pause(ctx, startPoll) {
		t, err := d.admin.Task(ctx, connector.TaskKind, d.Name)
		if t.State == client.TaskWaiting {
			t.Error += d.TypeAdvice()
		}
		if err != nil || t.State != client.TaskStarting || time.Now().After(deadline) {
			return t, err
		}
	}
}

// cannotRun is false for a task that only waits for its own node to come back.
func cannotRun(t client.Task) bool {
	return t.State == client.TaskFailed || t.State == client.TaskWaiting && !strings.Contains(t.Error, "is not online")
}

func (d *deployment) tell(done string, t client.Task) error {
	switch {
	case cannotRun(t):
		return fmt.Errorf("connector %q was %s, but cannot run: %s", d.Name, done, t.Error)
	case t.State == client.TaskRunning || t.State == client.TaskFinished:
		d.say("connector %q %s", d.Name, done)
	case t.State == client.TaskStarting:
		d.say("connector %q %s, and still starting; see `leat connector logs %s`", d.Name, done, d.Name)
	default:
		d.say("connector %q %s\nwarning: it is %s: %s", d.Name, done, t.State, escaped(t.Error))
	}
	return nil
}
