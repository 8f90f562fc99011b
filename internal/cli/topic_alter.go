package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/config"
)

func newTopicAlterCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "alter [NAME]",
		Short: "Change a topic's settings",
		Long: `Change the settings that are given, and leave the rest. Producers and consumers carry on.
Replicas can only be added. For more partitions, use add-partition.
On a terminal, it asks before a change that removes records.`,
		Example: `  leat topic alter clicks --retention-time 3d
  leat topic alter clicks --retention-time forever --max-partition-size 50GB
  leat topic alter prices --compact=false
  leat topic alter -c readings.yaml --dry-run`,
		ValidArgsFunction: firstArgument(a.completeFrom(topicNames)),
	}
	spec := addTopicFlags(cmd, altering)
	force := addForceFlag(cmd)
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 && len(spec.options) == 0 && spec.configFile == "" {
			return usageErrorf("no setting is given; %s", seeHelp(cmd))
		}
		return nil
	}
	cmd.RunE = spec.withAdmin(a, func(ctx context.Context, admin *client.Admin, _ []string) error {
		before, err := admin.Topic(ctx, spec.name)
		if err != nil {
			return err
		}
		after, err := admin.CheckAlteration(ctx, spec.name, spec.options...)
		if err != nil {
			return err
		}
		if spec.dryRun {
			a.say("topic %q can be altered (%s); nothing was changed", spec.name, differences(before, after))
			return nil
		}
		if lost := losses(before, after); len(lost) > 0 {
			question := fmt.Sprintf("Have topic %q remove %s?", spec.name, english.WordSeries(lost, "and"))
			if err := a.confirm(ctx, *force, question, "nothing was changed"); err != nil {
				return err
			}
		}
		if err := admin.AlterTopic(ctx, spec.name, spec.options...); err != nil {
			return err
		}
		a.say("topic %q altered (%s)", spec.name, differences(before, after))
		if majority := after.Replicas/2 + 1; after.Replicas > before.Replicas && after.MinInSync < majority {
			a.say("its min-in-sync is still %d; once `leat partition list %s` shows the new replicas in sync, run `leat topic alter %[2]s --min-in-sync %d`",
				after.MinInSync, spec.name, majority)
		}
		return nil
	})
	return cmd
}

func differences(before, after client.Topic) string {
	if before == after {
		return "it has these settings already"
	}
	var changes []string
	old := newTopicRow(before).allCells()
	for i, now := range newTopicRow(after).allCells() {
		if now != old[i] {
			changes = append(changes, fmt.Sprintf("%s from %v to %v", strings.ToLower(now.heading), old[i].value, now.value))
		}
	}
	if len(changes) == 0 {
		return "a size, by too little to show"
	}
	return strings.Join(changes, ", ")
}

// losses are the records that a topic will remove after a change, and would have kept.
func losses(before, after client.Topic) (lost []string) {
	if tightens(before.RetentionTime, after.RetentionTime) {
		lost = append(lost, "records older than "+config.FormatDuration(after.RetentionTime))
	}
	if tightens(before.MaxPartitionSize, after.MaxPartitionSize) {
		lost = append(lost, "each partition's oldest records beyond "+size(after.MaxPartitionSize))
	}
	if after.Compact && !before.Compact {
		lost = append(lost, "all but the latest record of each key")
	} else if tightens(before.TombstoneTime, after.TombstoneTime) {
		lost = append(lost, "tombstones older than "+config.FormatDuration(after.TombstoneTime))
	}
	return lost
}

// tightens compares two limits, of which zero is none.
func tightens[T int64 | time.Duration](before, after T) bool {
	return after != 0 && (before == 0 || after < before)
}

func newTopicAddPartitionCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add-partition NAME",
		Short: "Give a topic more partitions",
		Long: `Give a topic more partitions, and list them. Running producers and consumers take them up.
Records stay where they are, but most keys pick another partition from then on, so a consumer
may get a key's new records before its old ones. A compacted topic refuses.`,
		Example:           "  leat topic add-partition orders -c 2",
		ValidArgsFunction: firstArgument(a.completeFrom(topicNames)),
	}
	count := 1
	cmd.Flags().VarP(parsed(&count, parseCount), "count", "c", "add `N` partitions (default 1)")
	out := a.addOutputFlag(cmd)
	cmd.RunE = a.withAdmin(func(ctx context.Context, admin *client.Admin, args []string) error {
		if err := admin.AddPartitions(ctx, args[0], count); err != nil {
			return err
		}
		a.say("added %s to topic %q", english.Plural(count, "partition", ""), args[0])
		partitions, err := admin.Partitions(ctx, args[0])
		if err != nil { // no failure, or a script would add them again
			a.say("they cannot be listed now: %v", err)
			return nil
		}
		return printList(out, convert(partitions[max(len(partitions)-count, 0):], newPartitionRow), "")
	})
	return cmd
}
