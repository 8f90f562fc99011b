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

func newTopicTruncateCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "truncate NAME",
		Short: "Remove a topic's oldest records",
		Long: `Remove the records before an offset or a time, from every partition unless told otherwise.
The rest keep their offsets. It works when the disks are full.`,
		Example: `  leat topic truncate orders --before 1000 -p 0
  leat topic truncate orders --before 2026-03-13
  leat topic truncate orders --before 7d     # keep the last week
  leat topic truncate orders --before end    # empty it`,
		ValidArgsFunction: firstArgument(a.completeFrom(topicNames)),
	}
	var before cutoff
	var partitions []int
	cmd.Flags().Var(parsed(&before, parseCutoff), "before", "remove what is before this `OFFSET|TIME`: 1000, end, 2026-03-13T09:15:00Z, or how long ago, as in 1h")
	completeFlag(cmd, "before", completeWords("end"))
	cmd.Flags().VarP(listed(&partitions, parsePartition), "partition", "p", "truncate only the partitions `N,...`")
	force := addForceFlag(cmd)
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error { return require(cmd, "before") }
	cmd.RunE = a.withAdmin(func(ctx context.Context, admin *client.Admin, args []string) error {
		if _, err := admin.Topic(ctx, args[0]); err != nil { // before any question
			return err
		}
		where := fmt.Sprintf("topic %q", args[0])
		if len(partitions) > 0 {
			where = fmt.Sprintf("%s %s of %s", english.PluralWord(len(partitions), "partition", ""), commaList(partitions), where)
		}
		if err := a.confirm(ctx, *force, fmt.Sprintf("Remove %s from %s?", before, where), "nothing was removed"); err != nil {
			return err
		}
		if err := before.truncate(ctx, admin, args[0], partitions); err != nil {
			return err
		}
		a.say("removed %s from %s", before, where)
		return nil
	})
	return cmd
}

// A cutoff is a time or, without one, an offset.
type cutoff struct {
	offset int64
	time   *time.Time
}

func parseCutoff(text string) (cutoff, error) {
	if strings.EqualFold(text, "end") {
		return cutoff{offset: client.EndOffset}, nil
	}
	// Whatever looks like a number is no time, though "+0" and "-0" are durations.
	if strings.Trim(text, "+-0123456789") == "" && !strings.Contains(strings.TrimLeft(text, "-"), "-") {
		offset, err := between[int64](0, client.EndOffset-1)(text)
		return cutoff{offset: offset}, err
	}
	moment, err := config.ParseTime(text)
	if err != nil {
		return cutoff{}, fmt.Errorf("%w, nor an offset, nor \"end\"", err)
	}
	return cutoff{time: &moment}, nil
}

func (c cutoff) String() string {
	switch {
	case c.time != nil:
		return "the records before " + c.time.Format(time.RFC3339)
	case c.offset == client.EndOffset:
		return "every record"
	}
	return fmt.Sprintf("the records before offset %d", c.offset)
}

func (c cutoff) truncate(ctx context.Context, admin *client.Admin, topic string, partitions []int) error {
	if c.time != nil {
		return admin.TruncateBefore(ctx, topic, *c.time, partitions...)
	}
	return admin.Truncate(ctx, topic, c.offset, partitions...)
}
