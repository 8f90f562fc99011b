package cli

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/leatstream/leat/internal/config"
	"github.com/leatstream/leat/internal/localcluster"
)

// localProfile is the profile that leads to the local cluster.
const localProfile = "local"

func newClusterCommand(a *app) *cobra.Command {
	return group("cluster", "Run a cluster in the background on this machine",
		newClusterStartCommand(a),
		newClusterStatusCommand(a),
		newClusterShutdownCommand(a),
		newClusterResumeCommand(a),
		newClusterDeleteCommand(a),
	)
}

func newClusterStartCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "start",
		Short: "Start the local cluster, and switch to its profile",
		Long: `Start the local cluster in the background, and make its profile, "local", current.
Its data is kept in LEAT_HOME (default ~/.leat). If it exists, it keeps its data and ports.`,
		Example: `  leat cluster start
  leat cluster start --port 0      # on free ports`,
	}
	var ports localcluster.Ports
	nodes := 1
	parsePort := between(0, math.MaxUint16)
	cmd.Flags().Var(parsed(&nodes, parseCount), "spu", "run `N` nodes; this version runs only 1")
	cmd.Flags().Var(optional(&ports.GRPC, parsePort), "port", "serve clients on this `PORT`; 0 picks free ports (default 9003)")
	cmd.Flags().Var(optional(&ports.HTTP, parsePort), "http-port", "serve HTTP on this `PORT` (default 9001)")
	start := withLocalCluster(func(ctx context.Context, local *localcluster.Cluster) error {
		if err := a.bringUp(ctx, local, ports); err != nil {
			return err
		}
		return a.switchProfile(ctx, localProfile, &config.Profile{Addresses: local.Addresses()})
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if nodes > 1 {
			return notSupported("--spu above 1")
		}
		return start(cmd, args)
	}
	return cmd
}

func newClusterResumeCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "resume",
		Short:   "Start the local cluster again, with its data",
		Example: "  leat cluster resume",
		RunE: withLocalCluster(func(ctx context.Context, local *localcluster.Cluster) error {
			if !local.Exists() {
				return errors.New("there is no local cluster to resume; make one with `leat cluster start`")
			}
			if err := a.bringUp(ctx, local, localcluster.Ports{}); err != nil {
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

func (a *app) bringUp(ctx context.Context, local *localcluster.Cluster, ports localcluster.Ports) error {
	progress := a.showSpinner("Starting the local cluster")
	started, err := local.Start(ctx, ports)
	progress.stop()
	switch addresses := strings.Join(local.Addresses(), ", "); {
	case err != nil:
		return err
	case started:
		a.say("the local cluster is running at %s", addresses)
	default:
		a.say("the local cluster is already running at %s", addresses)
	}
	return nil
}

func newClusterShutdownCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "shutdown",
		Short:   "Stop the local cluster, and keep its data",
		Example: "  leat cluster shutdown",
		RunE: withLocalCluster(func(ctx context.Context, local *localcluster.Cluster) error {
			if !local.Exists() {
				a.say("there is no local cluster")
				return nil
			}
			progress := a.showSpinner("Stopping the local cluster")
			killed, err := local.Shutdown(ctx, a.patience())
			progress.stop()
			if err != nil {
				return err
			}
			if killed {
				a.say("a node did not stop within %s, and was killed", a.patience())
			}
			a.say("the local cluster is stopped; `leat cluster resume` brings it back")
			return nil
		}),
	}
}

func newClusterDeleteCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "delete",
		Short:   "Stop the local cluster, and erase its data",
		Example: "  leat cluster delete --force",
	}
	force := addForceFlag(cmd)
	// It asks before it takes the lock, so that an open question holds up no other command.
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !*force && !isTerminal(a.stdin) {
			return usageErrorf("there is no terminal to ask on; pass --force to erase the local cluster and all its data")
		}
		if err := a.confirmDeletion(cmd.Context(), *force, "the local cluster and all its data"); err != nil {
			return err
		}
		return withLocalCluster(a.deleteCluster)(cmd, args)
	}
	return cmd
}

func (a *app) deleteCluster(ctx context.Context, local *localcluster.Cluster) error {
	if !local.Exists() {
		a.say("there is no local cluster")
		return nil
	}
	addresses := local.Addresses()
	progress := a.showSpinner("Deleting the local cluster")
	err := local.Delete(ctx)
	progress.stop()
	if err != nil {
		return err
	}
	a.say("the local cluster is deleted")
	return updateProfiles(ctx, func(profiles *config.Profiles) error {
		if profile, ok := profiles.ByName[localProfile]; ok && slices.Equal(profile.Addresses, addresses) {
			return profiles.Delete(localProfile)
		}
		return nil
	})
}

// withLocalCluster returns a RunE that has the local cluster to itself while the action runs.
func withLocalCluster(action func(context.Context, *localcluster.Cluster) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		if err := refuseClusterChoice(cmd, "acts only on the local cluster"); err != nil {
			return err
		}
		local, err := localcluster.Open(cmd.Context())
		if err != nil {
			return err
		}
		defer local.Close()
		return action(cmd.Context(), local)
	}
}

// refuseClusterChoice keeps a user from thinking that a command acts on a cluster elsewhere.
func refuseClusterChoice(cmd *cobra.Command, because string) error {
	for _, flag := range []string{"cluster", "profile"} {
		if cmd.Flags().Changed(flag) {
			return usageErrorf("`%s` %s; leave out --%s", cmd.CommandPath(), because, flag)
		}
	}
	return nil
}
