package cli

import (
	"cmp"
	"context"
	"errors"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/leatstream/leat/internal/config"
	"github.com/leatstream/leat/internal/connector"
	"github.com/leatstream/leat/internal/localcluster"
)

func newClusterStartCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "start",
		Short: "Start the local cluster, and switch to its profile",
		Long: `Start the local cluster in the background, and make its profile, "local", current.
Its data is kept in LEAT_HOME (default ~/.leat). If it exists, it keeps its data and ports,
and whichever nodes are not running are brought back.`,
		Example: `  leat cluster start
  leat cluster start --spu 3       # three nodes, of which any one may fail
  leat cluster start --port 0      # on free ports`,
	}
	var options localcluster.Options
	parsePort := between(0, math.MaxUint16)
	cmd.Flags().Var(parsed(&options.Nodes, between(1, localcluster.MaxNodes)), "spu", "run `N` nodes; the first three, or one if N is below 3, are controllers too (default as many as before, or 1)")
	cmd.Flags().Var(optional(&options.Ports.GRPC, parsePort), "port", "serve clients on this `PORT`, and the next free ones; 0 picks any free ports (default 9003)")
	cmd.Flags().Var(optional(&options.Ports.HTTP, parsePort), "http-port", "serve HTTP on this `PORT`, and the next free ones (default 9001)")
	addOriginFlag(cmd, &options.Origins)
	var folders connector.Folders
	addFolderFlags(cmd, &folders)
	cmd.RunE = withLocalCluster(func(ctx context.Context, local *localcluster.Cluster) error {
		options.Folders = localcluster.Folders{Files: folders.Files, Connectors: folders.Executables}
		// The nodes would refuse them too, but only once they are saved for every later start.
		merged := local.FoldersWith(options.Folders)
		if err := (connector.Folders{Files: merged.Files, Executables: merged.Connectors}).Check(local.Dir(), ""); err != nil {
			return err
		}
		if err := a.bringUp(ctx, local, options); err != nil {
			return err
		}
		if options.Nodes > len(local.Addresses()) {
			a.say("--spu still counts %s, which `leat node remove` took out", nodeNames(local.Removed()))
		}
		return a.switchProfile(ctx, localProfile, &config.Profile{Addresses: local.Addresses()})
	})
	return cmd
}

func newClusterResumeCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "resume",
		Short:   "Start whichever local nodes are not running, with their data",
		Example: "  leat cluster resume",
		RunE: withLocalCluster(func(ctx context.Context, local *localcluster.Cluster) error {
			if !local.Exists() {
				return errors.New("there is no local cluster to resume; make one with `leat cluster start`")
			}
			if err := a.bringUp(ctx, local, localcluster.Options{}); err != nil {
				return err
			}
			return updateProfiles(ctx, func(profiles *config.Profiles) error {
				profiles.ByName[localProfile] = config.Profile{Addresses: local.Addresses()}
				profiles.Current = cmp.Or(profiles.Current, localProfile)
				return nil
			})
		}),
	}
}

func (a *app) bringUp(ctx context.Context, local *localcluster.Cluster, options localcluster.Options) error {
	options.Timeout = a.patience()
	progress := a.showSpinner("Starting the local cluster")
	report, err := local.Start(ctx, options)
	progress.stop()
	if len(report.Started) > 0 && len(report.Started) < len(local.Addresses()) {
		a.say("started %s", nodeNames(report.Started))
	}
	if err != nil {
		return err
	}
	for _, id := range report.Refilled {
		a.say("node %d began with an empty data folder, and copies its partitions from their other replicas", id)
	}
	state := "running"
	if len(report.Started) == 0 {
		state = "already running"
	}
	a.say("the local cluster is %s at %s", state, strings.Join(local.Addresses(), ", "))
	return nil
}

func addOriginFlag(cmd *cobra.Command, origins *[]string) {
	cmd.Flags().Var(listed(origins, config.ParseOrigin), "allow-origin", "let pages from `ORIGIN`, such as https://example.com, use Web Agents; may be repeated")
}
