package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	"github.com/spf13/cobra"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/avro/schemas"
	"github.com/leatstream/leat/internal/config"
	"github.com/leatstream/leat/internal/connector"
)

const maxSecretsFile = 1 << 20

// A foreground is one run of a connector in this process.
type foreground struct {
	*app
	*connectorFile
	secretsFile, executableDir string
}

func newConnectorRunCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run a connector in the foreground, with your own rights",
		Long: `Run a connector in the foreground until Ctrl-C, with your own rights and files.
Its secrets come from the environment, or from --secrets. It keeps its place between runs.`,
		Example: `  leat connector run -c bikes.yaml
  leat connector run -c orders.yaml --secrets secrets.txt`,
	}
	f := &foreground{app: a, connectorFile: addConnectorFileFlag(cmd)}
	cmd.Flags().VarP(parsed(&f.secretsFile, parseText), "secrets", "s", "take secrets from the NAME=value lines of `FILE`, not from the environment")
	cmd.Flags().Var(parsed(&f.executableDir, parseFolder), "connector-dir", "look for your own connector's executable in `DIR`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := f.readWithSecrets(); err != nil {
			return err
		}
		return a.withClient(cmd.Context(), f.run)
	}
	return cmd
}

func (f *foreground) readWithSecrets() (err error) {
	secrets, advice := connector.Secrets(os.LookupEnv), "export it, or pass --secrets FILE"
	if f.secretsFile != "" {
		advice = "add it to " + f.secretsFile
		if secrets, err = readSecretsFile(f.secretsFile); err != nil {
			return err
		}
	}
	if err = f.read(secrets); errors.As(err, new(connector.MissingSecretError)) {
		return advise(err, advice)
	}
	return err
}

// readSecretsFile quotes nothing of the file in its errors.
func readSecretsFile(path string) (connector.Secrets, error) {
	text, err := readText(path, maxSecretsFile+1)
	if err != nil {
		return nil, err
	} else if len(text) > maxSecretsFile {
		return nil, fmt.Errorf("%s: a file of secrets may have %s at most", path, size(maxSecretsFile))
	}
	values := map[string]string{}
	for i, line := range strings.Split(string(text), "\n") {
		name, value, found := strings.Cut(line, "=")
		name = strings.TrimSpace(name)
		switch _, repeated := values[name]; {
		case name == "" && !found, strings.HasPrefix(name, "#"):
		case !found || !connector.IsSecretName(name):
			return nil, fmt.Errorf("%s: line %d: expected NAME=value, with letters, digits and _ in the name", path, i+1)
		case repeated:
			return nil, fmt.Errorf("%s: line %d: this secret is already set on an earlier line", path, i+1)
		default:
			values[name] = strings.TrimSpace(value)
		}
	}
	return connector.SecretsOf(values), nil
}

func (f *foreground) run(ctx context.Context, c *client.Client) error {
	engine := newEngine()
	if err := f.CheckChain(ctx, c, engine); err != nil {
		return err
	}
	if err := f.CreateTopics(ctx, c.Admin(), f.topic.options...); err != nil {
		return err
	}
	stateDir, lock, err := f.claimState(c)
	if err != nil {
		return err
	}
	defer lock.Close()
	runner := connector.NewRunner(f.Config, connector.Host{
		Client: c, Engine: engine, Registries: schemas.Anywhere(), Log: slog.New(slog.NewTextHandler(f.stderr, nil)),
		Files: connector.Files{Dir: ".", Anywhere: true}, StateDir: stateDir, ExecutableDir: f.executableDir,
	})
	if err := runner.Run(ctx); err != nil {
		return err
	}
	status, _ := runner.Status()
	f.say("connector %q stopped: %d delivered, %d skipped", f.Name, status.Out, status.Skipped+status.DeadLettered)
	return nil
}

// claimState returns the folder where the connector keeps its place in this cluster.
func (f *foreground) claimState(c *client.Client) (string, *flock.Flock, error) {
	home, err := config.Home()
	if err != nil {
		return "", nil, err
	}
	dir := filepath.Join(home, "connectors", f.Name+"-"+connector.Identity(c, f.Name))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", nil, err
	}
	lock := flock.New(dir + ".lock")
	locked, err := lock.TryLock()
	if err == nil && !locked {
		err = fmt.Errorf("connector %q is already running on this machine; stop that one, or give this one another name", f.Name)
	}
	return dir, lock, err
}
