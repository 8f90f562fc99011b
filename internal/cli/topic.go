package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/leatstream/leat/client"
)

func newTopicCommand(a *app) *cobra.Command {
	topics := resource{noun: "topic", names: topicNames, delete: (*client.Admin).DeleteTopic}
	return group("topic", "Create, list, describe, change and delete topics",
		newTopicCreateCommand(a),
		newListCommand(a, "topics", (*client.Admin).Topics, newTopicRow, "List the topics", "  leat topic list -O json"),
		newTopicDescribeCommand(a),
		newTopicAlterCommand(a),
		newTopicAddPartitionCommand(a),
		newTopicTruncateCommand(a),
		newDeleteCommand(a, topics, "Delete topics and their records", "  leat topic delete orders"),
	)
}

func topicNames(ctx context.Context, admin *client.Admin) ([]string, error) {
	topics, err := admin.Topics(ctx)
	return convert(topics, func(topic client.Topic) string { return topic.Name }), err
}

func newTopicCreateCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create [NAME]",
		Short: "Create a topic",
		Long: `Create a topic, and return once it is ready. A name is up to 249 of A-Z a-z 0-9 . _ -
It keeps every record, unless given a retention time, a size limit or compaction.`,
		Example: `  leat topic create orders
  leat topic create payments -r 3 --min-in-sync 2
  leat topic create clicks -p 8 --retention-time 7d --max-partition-size 10GB --if-not-exists
  leat topic create prices --compact
  leat topic create -c readings.yaml --dry-run`,
	}
	spec := addTopicFlags(cmd, creating)
	ifNotExists := cmd.Flags().Bool("if-not-exists", false, "succeed if the topic exists, whatever its settings")
	cmd.RunE = spec.withAdmin(a, func(ctx context.Context, admin *client.Admin, _ []string) error {
		create, done := admin.CreateTopic, "created"
		if spec.dryRun {
			create, done = admin.CheckTopic, "can be created; nothing was changed"
		}
		switch err := create(ctx, spec.name, spec.options...); {
		case err == nil:
			a.say("topic %q %s", spec.name, done)
		case *ifNotExists && errors.Is(err, client.ErrTopicExists):
			a.say("topic %q already exists", spec.name)
		default:
			return err
		}
		return nil
	})
	return cmd
}

func newTopicDescribeCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "describe NAME",
		Short:             "Show a topic's settings and partitions",
		Example:           "  leat topic describe orders",
		ValidArgsFunction: firstArgument(a.completeFrom(topicNames)),
	}
	out := a.addOutputFlag(cmd)
	cmd.RunE = a.withAdmin(func(ctx context.Context, admin *client.Admin, args []string) error {
		topic, err := admin.Topic(ctx, args[0])
		if err != nil {
			return err
		}
		partitions, err := admin.Partitions(ctx, args[0])
		if err != nil {
			return err
		}
		described := topicDescription{newTopicRow(topic), convert(partitions, newPartitionRow)}
		defer a.explainUnknownOffsets(described.PartitionStatus)
		return out.print(described, func(w io.Writer) {
			writeLabelled(w, described)
			fmt.Fprintln(w)
			writeTable(w, described.PartitionStatus)
		})
	})
	return cmd
}
