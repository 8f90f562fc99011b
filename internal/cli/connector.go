package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/config"
	"github.com/leatstream/leat/internal/connector"
	"github.com/leatstream/leat/internal/connector/kinds"
)

func newConnectorCommand(a *app) *cobra.Command {
	connectors := resource{noun: "connector", names: connectorNames, delete: func(admin *client.Admin, ctx context.Context, name string) error {
		return admin.DeleteTask(ctx, connector.TaskKind, name)
	}}
	return group("connector", "Move records between topics and HTTP, MQTT, SQL, files or your own programs",
		newConnectorCreateCommand(a), newConnectorUpdateCommand(a), newConnectorRunCommand(a),
		newConnectorListCommand(a), newConnectorDescribeCommand(a), newConnectorLogsCommand(a),
		newDeleteCommand(a, connectors, "Stop connectors, and forget their positions", "  leat connector delete bikes"))
}

func connectorNames(ctx context.Context, admin *client.Admin) ([]string, error) {
	tasks, err := admin.Tasks(ctx, connector.TaskKind)
	return convert(tasks, func(t client.Task) string { return t.Spec.Name }), err
}

func newConnectorLogsCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "logs NAME",
		Short:             "Print the end of a connector's log",
		Example:           "  leat connector logs bikes -f",
		ValidArgsFunction: firstArgument(a.completeFrom(connectorNames)),
	}
	follow := cmd.Flags().BoolP("follow", "f", false, "go on to print new lines, until Ctrl-C")
	cmd.RunE = a.withAdmin(func(ctx context.Context, admin *client.Admin, args []string) error {
		ctx, stop := whileRead(ctx, a.stdout)
		defer stop()
		for line, err := range admin.TaskLog(ctx, connector.TaskKind, args[0], *follow) {
			if err == nil {
				_, err = fmt.Fprintf(a.stdout, "%s node %d %s\n", line.Time.UTC().Format(time.RFC3339), line.Node, escaped(line.Text))
			}
			if err != nil && (!*follow || ctx.Err() == nil) {
				return err
			}
		}
		return nil
	})
	return cmd
}

func addFolderFlags(cmd *cobra.Command, folders *connector.Folders) {
	cmd.Flags().Var(parsed(&folders.Files, parseFolder), "files-dir", "let connectors read and write the files under `DIR`")
	cmd.Flags().Var(parsed(&folders.Executables, parseFolder), "connector-dir", "let connectors run the executables in `DIR`")
}

func parseFolder(text string) (string, error) {
	if info, err := os.Stat(text); err != nil || !info.IsDir() {
		return "", fmt.Errorf("%q is not a folder; create it first", text)
	}
	return filepath.Abs(text)
}

// A connectorFile is the config that -c names.
type connectorFile struct {
	path string
	*connector.Config
	topic topicSpec
}

func addConnectorFileFlag(cmd *cobra.Command) *connectorFile {
	file := new(connectorFile)
	addConfigFlag(cmd, &file.path, "read the connector from this YAML `FILE`")
	return file
}

func (f *connectorFile) read(secrets connector.Secrets) error {
	if f.path == "" {
		return usageErrorf("the config is missing; pass -c FILE")
	}
	text, err := readText(f.path, connector.MaxConfigBytes+1)
	if err != nil {
		return err
	}
	if f.Config, err = connector.Parse(text, kinds.All(), secrets); err != nil {
		return fmt.Errorf("%s: %w", f.path, err)
	} else if f.TopicConfig == nil {
		return nil
	}
	f.topic.configFile = f.path
	return f.Hide(f.topic.read(func(shape config.Shape) error {
		if err := config.ReadTree("topic", f.TopicConfig, shape); err != nil {
			return fmt.Errorf("%s: %w", f.path, err)
		}
		return nil
	}))
}
