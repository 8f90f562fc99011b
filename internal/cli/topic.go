package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/config"
)

func newTopicCommand(a *app) *cobra.Command {
	return group("topic", "Create, list, describe and delete topics",
		newTopicCreateCommand(a),
		newTopicListCommand(a),
		newTopicDescribeCommand(a),
		newDeleteCommand(a, topics(), "Delete topics and their records", "  leat topic delete orders"),
	)
}

func topics() resource {
	return resource{
		noun:   "topic",
		delete: (*client.Admin).DeleteTopic,
		names: func(ctx context.Context, admin *client.Admin) ([]string, error) {
			topics, err := admin.Topics(ctx)
			return convert(topics, func(topic client.Topic) string { return topic.Name }), err
		},
	}
}

func newTopicCreateCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create NAME",
		Short: "Create a topic",
		Long:  "Create a topic, and return once it is ready. A name is up to 249 of A-Z a-z 0-9 . _ -",
		Example: `  leat topic create orders
  leat topic create payments -r 3 --min-in-sync 2
  leat topic create clicks -p 8 --durability buffered --if-not-exists`,
	}
	var options []client.TopicOption
	var durability string
	flags := cmd.Flags()
	flags.VarP(optionFlag(&options, parseCount, client.Partitions), "partitions", "p", "spread the topic over `N` logs (default 1)")
	flags.VarP(optionFlag(&options, parseCount, client.Replicas), "replication", "r", "keep each partition on `N` nodes (default 3 if the cluster has that many SPUs, else 1)")
	flags.Var(optionFlag(&options, parseCount, client.MinInSync), "min-in-sync", "acknowledge a record only once `N` replicas have it (default a majority)")
	addChoiceFlag(cmd, "durability", "", "acknowledge records in this `MODE`: sync (default), once they are on disk; or buffered, sooner, though a power cut can lose the last",
		func(mode string) { durability = mode }, "sync", "buffered")
	flags.Var(optionFlag(&options, config.ParseSize, client.SegmentSize), "segment-size", "begin a new file at this `SIZE` (default 1GiB)")
	flags.Var(optionFlag(&options, config.ParseSize, client.MaxRecordSize), "max-record-size", "refuse records over this `SIZE` (default 32MiB)")
	ifNotExists := flags.Bool("if-not-exists", false, "succeed if the topic exists, whatever its settings")
	addFlagAliases(cmd, map[string]string{"replicas": "replication"})

	cmd.RunE = a.withAdmin(func(ctx context.Context, admin *client.Admin, args []string) error {
		if durability == "buffered" {
			options = append(options, client.Buffered())
		}
		switch err := admin.CreateTopic(ctx, args[0], options...); {
		case err == nil:
			a.say("topic %q created", args[0])
		case *ifNotExists && errors.Is(err, client.ErrTopicExists):
			a.say("topic %q already exists", args[0])
		default:
			return err
		}
		return nil
	})
	return cmd
}

func newTopicListCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the topics", Example: "  leat topic list -O json"}
	out := a.addOutputFlag(cmd)
	cmd.RunE = a.withAdmin(func(ctx context.Context, admin *client.Admin, _ []string) error {
		topics, err := admin.Topics(ctx)
		if err != nil {
			return err
		}
		return printList(out, convert(topics, newTopicRow), "No topics found")
	})
	return cmd
}

func newTopicDescribeCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "describe NAME",
		Short:             "Show a topic's settings and partitions",
		Example:           "  leat topic describe orders",
		ValidArgsFunction: firstArgument(a.completeNames(topics())),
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

type topicRow struct {
	Name          string `json:"name" yaml:"name"`
	Partitions    int    `json:"partitions" yaml:"partitions"`
	Replicas      int    `json:"replicas" yaml:"replicas"`
	MinInSync     int    `json:"min_in_sync" yaml:"min_in_sync"`
	Durability    string `json:"durability" yaml:"durability"`
	SegmentSize   int64  `json:"segment_size" yaml:"segment_size"`
	MaxRecordSize int64  `json:"max_record_size" yaml:"max_record_size"`
}

type topicDescription struct {
	topicRow        `yaml:",inline"`
	PartitionStatus []partitionRow `json:"partition_status" yaml:"partition_status"`
}

func newTopicRow(t client.Topic) topicRow {
	durability := "sync"
	if t.Buffered {
		durability = "buffered"
	}
	return topicRow{t.Name, t.Partitions, t.Replicas, t.MinInSync, durability, t.SegmentSize, t.MaxRecordSize}
}

func (t topicRow) cells() []cell {
	return []cell{
		{"Name", t.Name},
		{"Partitions", t.Partitions},
		{"Replicas", t.Replicas},
		{"Min in sync", t.MinInSync},
		{"Durability", t.Durability},
		{"Segment size", size(t.SegmentSize)},
		{"Max record size", size(t.MaxRecordSize)},
	}
}
