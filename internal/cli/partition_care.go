package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/leatstream/leat/client"
)

func newPartitionMoveCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "move TOPIC/P",
		Short: "Move a partition to other nodes",
		Long: `Move a partition to other nodes. Producers and consumers carry on.
It returns when the move is done. Interrupting it does not stop the move; another move does.`,
		Example:           "  leat partition move orders/0 --to 4,2,3",
		ValidArgsFunction: firstArgument(a.completeFrom(partitionNames)),
	}
	var to []int
	cmd.Flags().Var(listed(&to, parseNodeID), "to", "keep it on the nodes `ID,...`, one for each replica; the first is the preferred leader")
	completeFlag(cmd, "to", nextInList(a.completeFrom(nodeIDs)))
	noWait := addNoWaitFlag(cmd)
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error { return require(cmd, "to") }
	cmd.RunE = withAdminOn(a, parsePartitionID, func(ctx context.Context, admin *client.Admin, id partitionID) error {
		if err := admin.MovePartition(ctx, id.topic, id.index, to...); err != nil {
			return err
		}
		return a.follow(ctx, admin, *noWait, moveJob(admin, id, to))
	})
	return cmd
}

func moveJob(admin *client.Admin, id partitionID, to []int) job {
	return job{
		name:  "the move of " + id.String(),
		watch: "leat topic describe " + id.topic,
		done:  fmt.Sprintf("%s is on %s", id, nodeNames(to)),
		left: func(ctx context.Context) (int, error) {
			partitions, err := admin.Partitions(ctx, id.topic)
			if err != nil {
				return 0, err
			}
			if id.index < len(partitions) {
				if p := partitions[id.index]; slices.Equal(p.Target, to) {
					return 1, nil
				} else if len(p.Target) == 0 && slices.Equal(p.Replicas, to) {
					return 0, nil
				}
			}
			return 0, fmt.Errorf("%s has since been given other nodes; see `leat topic describe %s`", id, id.topic)
		},
	}
}

func newPartitionRebalanceCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rebalance",
		Short: "Even out replicas and leaders over the nodes",
		Long: `Even out replicas and leaders over the nodes, as after adding one. Producers and consumers carry on.
It returns when no partition is moving. Interrupting it does not stop the moves.`,
		Example: "  leat partition rebalance",
	}
	noWait := addNoWaitFlag(cmd)
	cmd.RunE = a.withAdmin(func(ctx context.Context, admin *client.Admin, _ []string) error {
		changed, err := admin.RebalancePartitions(ctx)
		if err != nil {
			return err
		}
		done := "the partitions are balanced; none had to change"
		if changed > 0 {
			done = fmt.Sprintf("the partitions are balanced; %s changed", english.Plural(changed, "was", "were"))
		}
		return a.follow(ctx, admin, *noWait, job{name: "the rebalance", watch: "leat cluster status", done: done,
			left: func(ctx context.Context) (int, error) {
				if nodes, err := admin.Nodes(ctx); err != nil || !hasQuorum(nodes) {
					return unknownLeft, err
				}
				health, err := admin.Health(ctx)
				return health.Moving, err
			},
		})
	})
	return cmd
}

func newPartitionElectCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "elect TOPIC/P",
		Short: "Have a partition's first in-sync replica that is online lead it",
		Example: `  leat partition elect orders/0
  leat partition elect orders/0 --force   # its in-sync replicas are gone for good`,
		ValidArgsFunction: firstArgument(a.completeFrom(partitionNames)),
	}
	force := cmd.Flags().Bool("force", false, "go on with the replicas that are online, and LOSE any records that only the others hold")
	cmd.RunE = withAdminOn(a, parsePartitionID, func(ctx context.Context, admin *client.Admin, id partitionID) error {
		leader, err := admin.ElectLeader(ctx, id.topic, id.index, *force)
		if err == nil {
			a.say("node %d leads %s", leader, id)
		}
		return err
	})
	return cmd
}
