package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/leatstream/leat/client"
)

// positionFlags choose the name that a position is stored under, and what to do when it is gone.
type positionFlags struct {
	consumer, group string
	skipRemoved     bool
}

func (p *positionFlags) addFlags(a *app, cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.VarP(parsed(&p.consumer, parseText), "consumer", "c", "store the position under `NAME`, and go on from it the next time")
	flags.Var(parsed(&p.group, parseText), "group", "as -c, but share the partitions with all that run under `NAME`")
	flags.BoolVar(&p.skipRemoved, "skip-removed", false, "if the next records have been removed, say so and go on at the oldest, instead of failing")
	completeFlag(cmd, "consumer", a.completeFrom(consumerNames))
	completeFlag(cmd, "group", a.completeFrom(consumerNames))
}

func (p *positionFlags) check(cmd *cobra.Command) error {
	return cmp.Or(atMostOne(cmd, "consumer", "group"), atMostOne(cmd, "group", "partition"))
}

// name is empty if no position is stored.
func (p *positionFlags) name() string { return cmp.Or(p.consumer, p.group) }

func (p *positionFlags) options(onRemoved func(partition int, from, to int64)) (options []client.ConsumerOption) {
	if p.consumer != "" {
		options = append(options, client.Named(p.consumer))
	}
	if p.group != "" {
		options = append(options, client.Group(p.group))
	}
	if p.skipRemoved {
		options = append(options, client.SkipRemoved(onRemoved))
	}
	return options
}

// warnOfBeatenStart tells one who asked for a particular start that it will not be used.
func (c *consumption) warnOfBeatenStart(ctx context.Context, admin *client.Admin) error {
	name := c.position.name()
	if name == "" || !c.span.hasParticularStart() {
		return nil
	}
	positions, err := admin.Consumers(ctx)
	if slices.ContainsFunc(positions, func(p client.ConsumerPosition) bool { return p.Name == name && p.Topic == c.topic }) {
		c.say("consumer %q goes on from its stored position; to start elsewhere, use `leat consumer reset`", name)
	}
	return err
}

func (c *consumption) reportRemoved(partition int, from, to int64) {
	_ = c.out.Flush() // so that the notice follows the records before it; the next write has any error
	c.notify("offsets %d to %d of %s have been removed; going on at %d", from, to-1, partitionID{c.topic, partition}, to)
}

// adviseOnPosition adds the next step to an error about where the consumer is.
func (c *consumption) adviseOnPosition(err error) error {
	reset := fmt.Sprintf("`leat consumer reset %s --topic %s --to beginning`", c.position.name(), c.topic)
	switch named := c.position.name() != ""; {
	case errors.Is(err, client.ErrOvertaken) && named:
		return advise(err, "to do so, run "+reset)
	case errors.Is(err, client.ErrOvertaken):
		return advise(err, "to do so, run this again with -B")
	case errors.Is(err, client.ErrDiverged) && named:
		return advise(err, "choose where to go on, as with "+reset)
	case !errors.Is(err, client.ErrOffsetOutOfRange) || c.position.skipRemoved:
		return err
	case c.span.start != nil:
		return advise(err, "start within that range, or pass --skip-removed to go on at the oldest record when earlier ones have been removed")
	case named:
		return advise(err, "to go on without the records that have been removed, pass --skip-removed, or run "+reset)
	}
	return advise(err, "to go on without the records that have been removed, pass --skip-removed")
}
