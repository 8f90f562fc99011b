package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/recordio"
)

func newConsumeCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "consume TOPIC",
		Short: "Print a topic's records",
		Long: `Print a topic's records. Unless told otherwise, start at the end of every
partition and wait for new records until Ctrl-C. Offsets apply to each partition.`,
		Example: `  leat consume orders -B -d                  # all that is there now
  leat consume orders -T 10                  # the last ten, then new ones
  leat consume orders --since 1h -d -F '{{time}} {{key}} {{value}}'
  leat consume orders -B --smartmodule grep -e text=urgent`,
		ValidArgsFunction: firstArgument(a.completeNames(topics())),
	}
	c := &consumption{app: a, limit: math.MaxInt64}
	c.span.addFlags(cmd)
	cmd.Flags().VarP(parsed(&c.limit, parseOffset), "count", "n", "stop after `N` records in all")
	var layout layoutFlags
	layout.addFlags(cmd)
	c.chain.addFlags(a, cmd)
	addChoiceFlag(cmd, "isolation", "", "either `LEVEL`, read_committed or read_uncommitted, gets only committed records",
		func(string) {}, "read_committed", "read_uncommitted")
	cmd.Flags().BoolVar(&c.noProgress, "disable-progressbar", false, "show no progress while writing to a file")
	addFlagAliases(cmd, map[string]string{
		"offset": "start", "end-offset": "end",
		"sm": "smartmodule", "sm_path": "smartmodule-path", "extra-params": "params", "a-init": "aggregate-initial",
	})

	cmd.Args = checkConsumeArguments
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var err error
		c.template, err = layout.template(cmd)
		if err := cmp.Or(c.span.check(cmd), err, c.chain.check(cmd)); err != nil {
			return err
		}
		signal.Ignore(syscall.SIGPIPE)
		ctx, stop := whileRead(cmd.Context(), a.stdout)
		defer stop()
		err = c.run(ctx, args[0])
		if ctx.Err() != nil && errors.Is(err, context.Canceled) || errors.Is(err, syscall.EPIPE) {
			return nil // the user, or the reader of the output, has had enough
		}
		return err
	}
	return cmd
}

func checkConsumeArguments(cmd *cobra.Command, args []string) error {
	if cmd.Flags().Changed("beginning") && len(args) == 2 {
		for _, arg := range args {
			if _, err := parseOffset(arg); err == nil {
				return usageErrorf("-B takes no number; use -H %s to start that far from the beginning", arg)
			}
		}
	}
	return checkArguments(cmd, args)
}

// A consumption is one run of consume.
type consumption struct {
	*app
	span       spanFlags
	template   recordio.Template
	chain      chainFlags
	limit      int64
	noProgress bool

	out *recordio.Writer
}

func (c *consumption) run(ctx context.Context, topic string) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	options, err := c.options(fail)
	if err != nil {
		return err
	}
	cluster, err := c.connect(ctx)
	if err != nil {
		return err
	}
	defer cluster.Close()
	consumer, err := cluster.Consumer(ctx, topic, options...)
	if err != nil {
		return err
	}
	defer consumer.Close()

	defer c.openOutput(topic)()
	err = c.print(ctx, consumer)
	return cmp.Or(c.out.Flush(), err)
}

func (c *consumption) options(fail func(error)) ([]client.ConsumerOption, error) {
	steps, err := c.chain.steps()
	options := append(c.span.options(), client.Chain(steps...), client.OnIdle(func() {
		if err := c.out.Flush(); err != nil {
			fail(err)
		}
	}))
	// One that follows a topic outlasts any restart, unless given a timeout.
	if c.span.stopAtEnd || c.timeout != 0 {
		options = append(options, client.GiveUpAfter(c.patience()))
	}
	return options, err
}

// openOutput suits the output to a terminal, a pipe or a file.
func (c *consumption) openOutput(topic string) (done func()) {
	var out io.Writer = c.stdout
	done = func() {}
	terminal := isTerminal(c.stdout)
	if !terminal && !isPipe(c.stdout) && !c.noProgress { // what reads a pipe may be using the terminal
		progress := c.showProgress("Consuming from "+topic, unknownTotal)
		out, done = io.MultiWriter(out, progress), progress.stop
	}
	c.out = recordio.NewWriter(out, c.template)
	if terminal {
		c.out.EscapeControls()
		c.say("Consuming records from '%s' %s", topic, c.span.describe())
	}
	return done
}

func (c *consumption) print(ctx context.Context, consumer *client.Consumer) error {
	left := c.limit
	if left == 0 {
		return nil
	}
	for record, err := range consumer.Records(ctx) {
		if err == nil {
			err = c.out.Write(&record)
		}
		if left--; err != nil || left == 0 {
			return err
		}
	}
	return nil
}
