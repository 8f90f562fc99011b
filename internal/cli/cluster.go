package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/leatstream/leat/internal/config"
	"github.com/leatstream/leat/internal/localcluster"
)

// localProfile is the profile that leads to the local cluster.
const localProfile = "local"

func newClusterCommand(a *app) *cobra.Command {
	return group("cluster", "Run a cluster on this machine, or make the credentials for one on several",
		newClusterStartCommand(a),
		newClusterStatusCommand(a),
		newClusterShutdownCommand(a),
		newClusterResumeCommand(a),
		newClusterDeleteCommand(a),
		newClusterInitCommand(a),
		newClusterCertCommand(a),
		newClusterRecoverCommand(a),
	)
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
			for _, id := range killed {
				a.say("node %d did not stop within %s, and was killed", id, a.patience())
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
	for _, flag := range []string{"cluster", "profile", "tls", "ca-cert", "domain", "token-file"} {
		if cmd.Flags().Changed(flag) {
			return usageErrorf("`%s` %s; leave out --%s", cmd.CommandPath(), because, flag)
		}
	}
	return nil
}
