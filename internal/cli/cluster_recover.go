package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/leatstream/leat/internal/localcluster"
	"github.com/leatstream/leat/internal/node"
)

const recoveryRisks = `Changes that it had not heard of are lost. Positions and settings go back, a deleted topic or a revoked
token may return, newer schemas, connectors and tokens are gone, and a newer topic is named recovered-ID.
Records that only the lost nodes held are lost too. Those on the nodes that rejoin are kept.`

func newClusterRecoverCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "recover",
		Short: "Rebuild the controllers from one survivor, after most are lost for good",
		Long: `Make a stopped controller the only one of its cluster, which goes on from that node's metadata.
It is for when half or more of the controllers have lost their data. Run it on one node only.

` + recoveryRisks,
		Example: "  leat cluster recover --data-dir /var/lib/leat",
	}
	dataDir := cmd.Flags().String("data-dir", "", "the survivor's data folder, `DIR`")
	force := addForceFlag(cmd)
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if err := refuseClusterChoice(cmd, "acts only on a data folder"); err != nil {
			return err
		}
		return require(cmd, "data-dir")
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !localcluster.Owns(*dataDir) {
			return a.recoverNode(cmd.Context(), *dataDir, *force)
		}
		return withLocalCluster(func(ctx context.Context, local *localcluster.Cluster) error {
			return a.recoverLocal(ctx, local, *dataDir, *force)
		})(cmd, args)
	}
	return cmd
}

func (a *app) recoverNode(ctx context.Context, dataDir string, force bool) error {
	id, others, err := a.recoverFolder(ctx, dataDir, force, nil)
	if err != nil {
		return err
	}
	a.say("node %d is now the only controller; start it, and then every other node that has its data", id)
	if len(others) > 0 {
		a.say("no partition has a leader until %s %s rejoined, or been given up with `leat node replace ID`",
			nodeNames(others), english.PluralWord(len(others), "has", "have each"))
	}
	return nil
}

func (a *app) recoverLocal(ctx context.Context, local *localcluster.Cluster, dataDir string, force bool) error {
	lost, err := local.Lost()
	if err != nil {
		return err
	}
	id, _, err := a.recoverFolder(ctx, dataDir, force, lost)
	if err != nil {
		return err
	}
	if err := local.NoteSurvivor(id); err != nil {
		return err
	}
	a.say("node %d is now the only controller; to start it, and have the others rejoin, run:\n  leat cluster resume", id)
	return nil
}

// recoverFolder gives up the nodes that are known to be lost, and returns the others that have to rejoin.
func (a *app) recoverFolder(ctx context.Context, dataDir string, force bool, lost []int) (id int, others []int, err error) {
	if err := checkOwner(dataDir); err != nil {
		return 0, nil, err
	}
	recovery, err := node.BeginRecovery(node.Config{DataDir: dataDir})
	if err != nil {
		return 0, nil, err
	}
	defer recovery.Close()
	id, nodes := int(recovery.NodeID()), recovery.Nodes()
	a.say("The cluster would go on from the metadata of node %d, which knows of %s and %s.\n%s",
		id, english.Plural(len(nodes), "node", ""), english.Plural(len(recovery.Topics()), "topic", ""), recoveryRisks)
	for _, known := range nodes {
		switch other := int(known.GetId()); {
		case slices.Contains(lost, other):
			a.say("Node %d is gone, and would be given up.", other)
			if err := recovery.GiveUp(known.GetId()); err != nil {
				return 0, nil, err
			}
		case other != id && known.GetRejoining():
			others = append(others, other)
		}
	}
	if !force && !isTerminal(a.stdin) {
		return 0, nil, usageErrorf("there is no terminal to ask on; pass --force to recover the cluster from node %d", id)
	}
	if err := a.confirm(ctx, force, fmt.Sprintf("Make node %d the only controller?", id), "nothing was changed"); err != nil {
		return 0, nil, err
	}
	return id, others, recovery.Commit()
}

// checkOwner keeps root from leaving files that the node cannot read.
func checkOwner(dataDir string) error {
	if info, err := os.Stat(filepath.Join(dataDir, "node.json")); err == nil {
		if owner := info.Sys().(*syscall.Stat_t).Uid; int(owner) != os.Geteuid() {
			return fmt.Errorf("data folder %s belongs to user %d, who could not read what this would write; run it with `sudo -u '#%[2]d'`", dataDir, owner)
		}
	}
	return nil
}
