package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/leatstream/leat/client"
)

func newPartitionCommand(a *app) *cobra.Command {
	return group("partition", "List partitions, and choose their nodes and leaders",
		newPartitionListCommand(a),
		newPartitionMoveCommand(a),
		newPartitionRebalanceCommand(a),
		newPartitionElectCommand(a),
	)
}

func newPartitionListCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list [TOPIC]",
		Short: "List partitions, with their leaders, replicas, offsets and sizes",
		Example: `  leat partition list -O json
  leat partition list orders`,
		ValidArgsFunction: firstArgument(a.completeFrom(topicNames)),
	}
	out := a.addOutputFlag(cmd)
	cmd.RunE = a.withAdmin(func(ctx context.Context, admin *client.Admin, args []string) (err error) {
		var partitions []client.Partition
		if len(args) > 0 {
			partitions, err = admin.Partitions(ctx, args[0])
		} else {
			partitions, err = allPartitions(ctx, admin)
		}
		if err != nil {
			return err
		}
		rows := convert(partitions, newPartitionRow)
		defer a.explainUnknownOffsets(rows)
		return printList(out, rows, "No partitions found")
	})
	return cmd
}

func allPartitions(ctx context.Context, admin *client.Admin) ([]client.Partition, error) {
	topics, err := admin.TopicStates(ctx)
	return slices.Concat(convert(topics, func(t client.TopicState) []client.Partition { return t.Partitions })...), err
}

func (a *app) explainUnknownOffsets(rows []partitionRow) {
	const enough = 5
	unknown := slices.DeleteFunc(slices.Clone(rows), func(p partitionRow) bool { return p.Error == "" })
	for _, p := range unknown[:min(len(unknown), enough)] {
		a.say("the offsets of %s are not known: %s", partitionID{p.Topic, p.Partition}, p.Error)
	}
	if len(unknown) > enough {
		a.say("nor are those of %d more; see `leat cluster status`", len(unknown)-enough)
	}
}

// A partitionID is written TOPIC/P.
type partitionID struct {
	topic string
	index int
}

func (p partitionID) String() string { return fmt.Sprintf("%s/%d", p.topic, p.index) }

func parsePartitionID(text string) (partitionID, error) {
	topic, number, _ := strings.Cut(text, "/")
	index, err := parsePartition(number)
	if err != nil || topic == "" {
		return partitionID{}, fmt.Errorf("%q is not a partition of the form TOPIC/P, such as orders/0", text)
	}
	return partitionID{topic, index}, nil
}

// In a partitionRow with an Error, the offsets and size are null, not zero.
type partitionRow struct {
	Topic       string `json:"topic" yaml:"topic"`
	Partition   int    `json:"partition" yaml:"partition"`
	Leader      int    `json:"leader" yaml:"leader"`
	Replicas    []int  `json:"replicas" yaml:"replicas,flow"`
	InSync      []int  `json:"in_sync" yaml:"in_sync,flow"`
	MovingTo    []int  `json:"moving_to,omitempty" yaml:"moving_to,omitempty,flow"`
	StartOffset *int64 `json:"start_offset" yaml:"start_offset"`
	EndOffset   *int64 `json:"end_offset" yaml:"end_offset"`
	Bytes       *int64 `json:"bytes" yaml:"bytes"`
	Error       string `json:"error,omitempty" yaml:"error,omitempty"`
}

func newPartitionRow(p client.Partition) partitionRow {
	row := partitionRow{Topic: p.Topic, Partition: p.Partition, Leader: p.Leader, Replicas: p.Replicas, InSync: p.InSync, MovingTo: p.Target}
	if p.Err != nil {
		row.Error = p.Err.Error()
	} else {
		row.StartOffset, row.EndOffset, row.Bytes = &p.StartOffset, &p.EndOffset, &p.Bytes
	}
	return row
}

func (p partitionRow) cells() []cell {
	replicas := commaList(p.Replicas)
	if len(p.MovingTo) > 0 {
		replicas = fmt.Sprintf("%s (moving to %s)", replicas, commaList(p.MovingTo))
	}
	return []cell{
		{"Topic", p.Topic},
		{"Partition", p.Partition},
		{"Leader", orDash(p.Leader)},
		{"Replicas", replicas},
		{"In sync", commaList(p.InSync)},
		{"Start", valueOrDash(p.StartOffset)},
		{"End", valueOrDash(p.EndOffset)},
		{"Size", shown(p.Bytes, size, "-")},
	}
}
