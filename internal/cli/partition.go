package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/leatstream/leat/client"
)

func newPartitionCommand(a *app) *cobra.Command {
	return group("partition", "List partitions", newPartitionListCommand(a))
}

func newPartitionListCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List every topic's partitions, with their leaders, offsets and sizes",
		Example: "  leat partition list -O json",
	}
	out := a.addOutputFlag(cmd)
	cmd.RunE = a.withAdmin(func(ctx context.Context, admin *client.Admin, _ []string) error {
		names, err := topics().names(ctx, admin)
		if err != nil {
			return err
		}
		var rows []partitionRow
		for _, name := range names {
			partitions, err := admin.Partitions(ctx, name)
			if err != nil && !errors.Is(err, client.ErrTopicNotFound) { // it was deleted just now
				return err
			}
			rows = append(rows, convert(partitions, newPartitionRow)...)
		}
		defer a.explainUnknownOffsets(rows)
		return printList(out, rows, "No partitions found")
	})
	return cmd
}

func (a *app) explainUnknownOffsets(rows []partitionRow) {
	for _, p := range rows {
		if p.Error != "" {
			a.say("the offsets of %s/%d are not known: %s", p.Topic, p.Partition, p.Error)
		}
	}
}

// In a partitionRow with an Error, the offsets and size are null, not zero.
type partitionRow struct {
	Topic       string `json:"topic" yaml:"topic"`
	Partition   int    `json:"partition" yaml:"partition"`
	Leader      int    `json:"leader" yaml:"leader"`
	Replicas    []int  `json:"replicas" yaml:"replicas,flow"`
	InSync      []int  `json:"in_sync" yaml:"in_sync,flow"`
	StartOffset *int64 `json:"start_offset" yaml:"start_offset"`
	EndOffset   *int64 `json:"end_offset" yaml:"end_offset"`
	Bytes       *int64 `json:"bytes" yaml:"bytes"`
	Error       string `json:"error,omitempty" yaml:"error,omitempty"`
}

func newPartitionRow(p client.Partition) partitionRow {
	row := partitionRow{Topic: p.Topic, Partition: p.Partition, Leader: p.Leader, Replicas: p.Replicas, InSync: p.InSync}
	if p.Err != nil {
		row.Error = p.Err.Error()
	} else {
		row.StartOffset, row.EndOffset, row.Bytes = &p.StartOffset, &p.EndOffset, &p.Bytes
	}
	return row
}

func (p partitionRow) cells() []cell {
	var start, end, bytes any = "-", "-", "-"
	if p.Error == "" {
		start, end, bytes = *p.StartOffset, *p.EndOffset, size(*p.Bytes)
	}
	return []cell{
		{"Topic", p.Topic},
		{"Partition", p.Partition},
		{"Leader", orDash(p.Leader)},
		{"Replicas", commaList(p.Replicas)},
		{"In sync", commaList(p.InSync)},
		{"Start", start},
		{"End", end},
		{"Size", bytes},
	}
}
