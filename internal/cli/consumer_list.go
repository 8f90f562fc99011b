package cli

import (
	"context"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/leatstream/leat/client"
)

func newConsumerListCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List every stored position, and how far behind it is",
		Long: `List every stored position. OFFSET is the last that was read, NEXT the one to read next,
and LAG how many are left. MEMBER is the process that is reading the partition, if one is.`,
		Example: "  leat consumer list -O json",
	}
	out := a.addOutputFlag(cmd)
	cmd.RunE = a.withAdmin(func(ctx context.Context, admin *client.Admin, _ []string) error {
		positions, err := admin.Consumers(ctx)
		if err != nil {
			return err
		}
		defer a.explainUnknownLag(positions)
		return printList(out, convert(positions, newConsumerRow), "No consumers found")
	})
	return cmd
}

func (a *app) explainUnknownLag(positions []client.ConsumerPosition) {
	for _, p := range positions {
		if p.Err != nil {
			a.say("the lag in %s is not known: %v; see `leat cluster status`", partitionID{p.Topic, p.Partition}, p.Err)
			return // the other rows show a dash, and have their error in JSON
		}
	}
}

// In a consumerRow, what is not known or has not happened is null, not zero.
type consumerRow struct {
	Consumer   string     `json:"consumer" yaml:"consumer"`
	Topic      string     `json:"topic" yaml:"topic"`
	Partition  int        `json:"partition" yaml:"partition"`
	Offset     *int64     `json:"offset" yaml:"offset"`
	NextOffset int64      `json:"next_offset" yaml:"next_offset"`
	Lag        *int64     `json:"lag" yaml:"lag"`
	Member     *string    `json:"member" yaml:"member"`
	LastSeen   *time.Time `json:"last_seen" yaml:"last_seen"`
	Error      string     `json:"error,omitempty" yaml:"error,omitempty"`
}

func newConsumerRow(p client.ConsumerPosition) consumerRow {
	row := consumerRow{
		Consumer: p.Name, Topic: p.Topic, Partition: p.Partition, NextOffset: p.Offset,
		Offset:   onlyIf(p.Offset > 0, p.Offset-1),
		Lag:      onlyIf(p.Err == nil, p.Lag),
		Member:   nilIfZero(p.Member),
		LastSeen: onlyIf(!p.LastSeen.IsZero(), p.LastSeen.UTC()),
	}
	if p.Err != nil {
		row.Error = p.Err.Error()
	}
	return row
}

func (c consumerRow) cells() []cell {
	return []cell{
		{"Consumer", c.Consumer},
		{"Topic", c.Topic},
		{"Partition", c.Partition},
		{"Offset", valueOrDash(c.Offset)},
		{"Next", c.NextOffset},
		{"Lag", valueOrDash(c.Lag)},
		{"Member", valueOrDash(c.Member)},
		{"Last seen", shown(c.LastSeen, humanize.Time, "-")},
	}
}
