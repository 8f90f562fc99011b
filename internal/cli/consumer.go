package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/leatstream/leat/client"
)

func newConsumerCommand(a *app) *cobra.Command {
	return group("consumer", "List, move and delete the positions of named consumers and groups",
		newConsumerListCommand(a),
		newConsumerResetCommand(a),
		newConsumerDeleteCommand(a),
	)
}

func consumerNames(ctx context.Context, admin *client.Admin) ([]string, error) {
	positions, err := admin.Consumers(ctx)
	return slices.Compact(convert(positions, func(p client.ConsumerPosition) string { return p.Name })), err
}

// A scope is some of a consumer's positions.
type scope struct {
	topic      string // empty for all
	partitions []int  // empty for all
}

func (s *scope) addFlags(a *app, cmd *cobra.Command, topicUsage string) {
	cmd.ValidArgsFunction = firstArgument(a.completeFrom(consumerNames))
	cmd.Flags().VarP(parsed(&s.topic, parseText), "topic", "t", topicUsage)
	cmd.Flags().VarP(listed(&s.partitions, parsePartition), "partition", "p", "only in the partitions `N,...`")
	completeFlag(cmd, "topic", a.completeFrom(topicNames))
}

// check refuses a topic that does not exist, before any question about it.
func (s *scope) check(ctx context.Context, admin *client.Admin) (err error) {
	if s.topic != "" {
		_, err = admin.Topic(ctx, s.topic)
	}
	return err
}

func (s scope) String() string {
	switch {
	case s.topic == "":
		return "every topic"
	case len(s.partitions) == 0:
		return fmt.Sprintf("topic %q", s.topic)
	}
	return strings.Join(convert(s.partitions, func(p int) string { return partitionID{s.topic, p}.String() }), ", ")
}

func newConsumerResetCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reset NAME",
		Short: "Choose where a consumer or group reads next",
		Long:  "Choose where a consumer or group reads next. It must not be running.",
		Example: `  leat consumer reset billing --topic orders --to beginning
  leat consumer reset billing --topic orders --to 1000 -p 0
  leat consumer reset billing --topic orders --to 1h     # read the last hour again`,
	}
	var where scope
	var to destination
	where.addFlags(a, cmd, "move its position in this `TOPIC`")
	cmd.Flags().Var(parsed(&to, parseDestination), "to", "read next at this `PLACE`: beginning, end, an offset, 2026-03-13T09:15:00Z, or how long ago, as in 1h")
	completeFlag(cmd, "to", completeWords("beginning", "end"))
	force := addForceFlag(cmd)
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error { return require(cmd, "topic", "to") }
	cmd.RunE = a.withAdmin(func(ctx context.Context, admin *client.Admin, args []string) error {
		if err := where.check(ctx, admin); err != nil {
			return err
		}
		if err := a.confirm(ctx, *force, fmt.Sprintf("Move consumer %q to %s in %s?", args[0], to.words, where), "nothing was moved"); err != nil {
			return err
		}
		if err := admin.ResetConsumer(ctx, args[0], where.topic, to.start, client.OnlyPartitions(where.partitions...)); err != nil {
			return err
		}
		a.say("consumer %q moved to %s in %s", args[0], to.words, where)
		return nil
	})
	return cmd
}

// A destination is where a consumer is moved to, and that in words.
type destination struct {
	start client.ConsumerOption
	words string
}

func parseDestination(text string) (destination, error) {
	if strings.EqualFold(text, "beginning") {
		return destination{client.FromBeginning(), "the beginning"}, nil
	}
	switch at, err := parseCutoff(text); {
	case err != nil:
		return destination{}, fmt.Errorf("%q is not beginning, end, an offset, a time such as 2026-03-13T09:15:00Z, or how long ago, such as 1h", text)
	case at.time != nil:
		return destination{client.FromTime(*at.time), at.time.Format(time.RFC3339)}, nil
	case at.offset == client.EndOffset:
		return destination{client.FromEnd(0), "the end"}, nil
	default:
		return destination{client.FromOffset(at.offset), fmt.Sprint("offset ", at.offset)}, nil
	}
}

func newConsumerDeleteCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delete NAME",
		Short: "Forget the positions of a consumer or group",
		Long:  "Forget the positions of a consumer or group, which then starts as a new one. It must not be running.",
		Example: `  leat consumer delete billing
  leat consumer delete billing --topic orders`,
	}
	var where scope
	where.addFlags(a, cmd, "only in this `TOPIC`")
	force := addForceFlag(cmd)
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if len(where.partitions) > 0 {
			return require(cmd, "topic")
		}
		return nil
	}
	cmd.RunE = a.withAdmin(func(ctx context.Context, admin *client.Admin, args []string) error {
		if err := where.check(ctx, admin); err != nil {
			return err
		}
		if err := a.confirmDeletion(ctx, *force, fmt.Sprintf("the position of consumer %q in %s", args[0], where)); err != nil {
			return err
		}
		deleted, err := admin.DeleteConsumer(ctx, args[0], where.topic, where.partitions...)
		for _, p := range deleted {
			a.say("consumer %q on topic %q and partition %d deleted", p.Name, p.Topic, p.Partition)
		}
		if errors.Is(err, client.ErrConsumerNotFound) {
			a.say("no consumers found, as %v", a.withSuggestion(err))
			return nil
		}
		return err
	})
	return cmd
}
