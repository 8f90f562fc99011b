package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/config"
	"github.com/leatstream/leat/internal/localcluster"
)

func newNodeDrainCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "drain ID",
		Short: "Move every replica off a node",
		Long: `Move every replica off a node, and give it no new ones. Producers and consumers carry on.
It returns when the node holds nothing. Interrupting it does not stop the drain.`,
		Example: `  leat node drain 4
  leat node drain 4 --cancel`,
		ValidArgsFunction: firstArgument(a.completeFrom(nodeIDs)),
	}
	cancel := cmd.Flags().Bool("cancel", false, "let the node be given replicas again")
	noWait := addNoWaitFlag(cmd)
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error { return atMostOne(cmd, "cancel", "no-wait") }
	cmd.RunE = withAdminOn(a, parseNodeID, func(ctx context.Context, admin *client.Admin, id int) error {
		if *cancel {
			err := admin.CancelDrain(ctx, id)
			if err == nil {
				a.say("node %d may hold replicas again; `leat partition rebalance` gives it its share", id)
			}
			return err
		}
		if err := admin.DrainNode(ctx, id); err != nil {
			return err
		}
		return a.follow(ctx, admin, *noWait, drainJob(admin, id))
	})
	return cmd
}

func drainJob(admin *client.Admin, id int) job {
	return job{
		name:  fmt.Sprintf("the drain of node %d", id),
		watch: "leat node list",
		done:  fmt.Sprintf("node %[1]d is drained; `leat node remove %[1]d` takes it out of the cluster", id),
		left: func(ctx context.Context) (int, error) {
			nodes, err := admin.Nodes(ctx)
			if err != nil || !hasQuorum(nodes) {
				return unknownLeft, err
			}
			node, err := findNode(nodes, id)
			if err == nil && !node.Draining {
				err = fmt.Errorf("the drain of node %d was cancelled", id)
			}
			return node.Replicas, err
		},
	}
}

func newNodeRemoveCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "remove ID",
		Short:             "Take a drained node out of the cluster for good",
		Example:           "  leat node drain 4 && leat node remove 4",
		ValidArgsFunction: firstArgument(a.completeFrom(nodeIDs)),
	}
	force := addForceFlag(cmd)
	cmd.RunE = withAdminOn(a, parseNodeID, func(ctx context.Context, admin *client.Admin, id int) error {
		nodes, isLocal, err := a.confirmOnNode(ctx, admin, *force, id, "Take node %d, at %s, out of the cluster for good?")
		if err != nil {
			return err
		}
		if err := admin.RemoveNode(ctx, id); err != nil {
			return err
		}
		a.say("node %d removed", id)
		if before := controllerIDs(nodes); len(before) == 3 && slices.Contains(before, id) {
			a.say("only 2 controllers are left, so the failure of either would stop all changes and failover; add a third with `leat server --join`")
		}
		if isLocal {
			return retireLocalNode(ctx, id)
		}
		return nil
	})
	return cmd
}

func controllerIDs(nodes []client.Node) (ids []int) {
	for _, node := range nodes {
		if slices.Contains(node.Roles, "sc") {
			ids = append(ids, node.ID)
		}
	}
	return ids
}

func retireLocalNode(ctx context.Context, id int) error {
	local, err := localcluster.Open(ctx)
	if err != nil {
		return err
	}
	defer local.Close()
	before := local.Addresses()
	if err := local.Retire(ctx, id); err != nil {
		return err
	}
	return updateProfiles(ctx, func(profiles *config.Profiles) error {
		if slices.Equal(profiles.ByName[localProfile].Addresses, before) {
			profiles.ByName[localProfile] = config.Profile{Addresses: local.Addresses()}
		}
		return nil
	})
}

func newNodeReplaceCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replace ID",
		Short: "Give up a dead node's data, so that an empty node can take its place",
		Long: `Give up a dead node's data, so that an empty node can take its place and copy its partitions
from their other replicas. Records that only the dead node held are lost.`,
		Example:           "  leat node replace 2",
		ValidArgsFunction: firstArgument(a.completeFrom(nodeIDs)),
	}
	force := addForceFlag(cmd)
	cmd.RunE = withAdminOn(a, parseNodeID, func(ctx context.Context, admin *client.Admin, id int) error {
		nodes, isLocal, err := a.confirmOnNode(ctx, admin, *force, id, "Give up the data of node %d, at %s, and any records that only it holds?")
		if err != nil {
			return err
		}
		if err := admin.ReplaceNode(ctx, id); err != nil {
			return err
		}
		if isLocal {
			a.say("the data of node %d is given up; to start an empty node in its place, run:\n  leat cluster resume", id)
		} else {
			a.say("the data of node %d is given up; to take its place, run this with an empty DIR, and the new node's own addresses and any --credentials:\n  %s", id, successorCommand(nodes, id))
		}
		return nil
	})
	return cmd
}

func successorCommand(nodes []client.Node, id int) string {
	old, _ := findNode(nodes, id)
	member := "HOST:PORT"
	if i := slices.IndexFunc(nodes, func(n client.Node) bool { return n.Online && n.ID != id }); i >= 0 {
		member = nodes[i].Address
	}
	return fmt.Sprintf("leat server --data-dir DIR --id %d --roles %s --listen %s --http %s --join %s", id, strings.Join(old.Roles, ","), old.Address, old.HTTPAddress, member)
}

// confirmOnNode asks a question that has places for a node's ID and address. It returns
// the cluster's nodes, and whether this one is a process of the local cluster.
func (a *app) confirmOnNode(ctx context.Context, admin *client.Admin, force bool, id int, question string) (nodes []client.Node, isLocal bool, err error) {
	if nodes, err = admin.Nodes(ctx); err != nil {
		return nil, false, err
	}
	node, err := findNode(nodes, id)
	if err != nil {
		return nil, false, err
	}
	_, isLocal = localNodesAmong(nodes)[id]
	return nodes, isLocal, a.confirm(ctx, force, fmt.Sprintf(question, id, node.Address), "nothing was changed")
}
