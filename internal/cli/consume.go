package cli

import (
	"cmp"
	"context"
	"errors"
	"math"
	"os/signal"
	"slices"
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
partition and wait for new records until Ctrl-C. Offsets apply to each partition.

With -c or --group, a new name starts at the beginning, and a known one where it left off.`,
		Example: `  leat consume orders -B -d                  # all that is there now
  leat consume orders -T 10                  # the last ten, then new ones
  leat consume orders -c billing -d          # all that billing has not read yet
  leat consume orders --group packers        # run several, to share the partitions
  leat consume orders -Bd -O jsonl | leat produce copy -I jsonl
  leat consume orders --since 1h -d -F '{{time}} {{key}} {{value}}'
  leat consume users -B --avro               # Avro values, as JSON
  leat consume orders -B --smartmodule regex-filter -e regex=urgent
  leat consume orders -c billing --transforms chain.yaml --on-error dead-letter:bad-orders`,
		ValidArgsFunction: firstArgument(a.completeFrom(topicNames)),
	}
	c := &consumption{app: a, limit: math.MaxInt64, progress: &progress{}}
	c.span.addFlags(cmd)
	completeFlag(cmd, "partition", a.completePartitionsOf)
	cmd.Flags().VarP(parsed(&c.limit, parseOffset), "count", "n", "stop after `N` records in all")
	c.position.addFlags(a, cmd)
	c.look.addFlags(cmd)
	c.chain.addFlags(a, cmd, map[string]string{"offset": "start", "end-offset": "end"})
	cmd.Flags().BoolVar(&c.chain.avro, "avro", false, "decode Confluent-framed Avro values to JSON, before any SmartModules")
	cmd.Flags().VarP(optionFlag(&c.tuning, parseByteCount, client.FetchBytes), "maxbytes", "b", "fetch up to this `SIZE` of each partition ahead, and a batch at least (default 4MiB among all)")
	addIsolationFlag(cmd, "gets only committed records")
	cmd.Flags().BoolVar(&c.noProgress, "disable-progressbar", false, "show no progress while writing to a file")

	cmd.Args = checkConsumeArguments
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var err error
		c.topic = args[0]
		c.layout, err = c.look.layout(cmd)
		if err := cmp.Or(c.span.check(cmd), c.position.check(cmd), err, c.chain.check(cmd)); err != nil {
			return err
		}
		signal.Ignore(syscall.SIGPIPE)
		ctx, stop := whileRead(cmd.Context(), a.stdout)
		defer stop()
		return c.adviseOnPosition(unlessStopped(c.run(ctx)))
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

// unlessStopped drops an error that only means that the user, or the reader of the output, has had enough.
func unlessStopped(err error) error {
	if errors.Is(err, context.Canceled) || errors.Is(err, syscall.EPIPE) {
		return nil
	}
	return err
}

// A consumption is one run of consume.
type consumption struct {
	*app
	topic      string
	span       spanFlags
	position   positionFlags
	look       layoutFlags
	chain      chainFlags
	tuning     []client.ConsumerOption
	limit      int64
	noProgress bool

	layout   recordio.Layout
	out      *recordio.Writer
	progress *progress
	notices  *chainNotices
}

func (c *consumption) run(ctx context.Context) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	c.notices = c.newChainNotices(c.chain.onError)
	options, err := c.options(fail)
	if err != nil {
		return err
	}
	cluster, err := c.connect(ctx)
	if err != nil {
		return err
	}
	defer cluster.Close()
	if err := c.warnOfBeatenStart(ctx, cluster.Admin()); err != nil {
		return err
	}
	consumer, err := cluster.Consumer(ctx, c.topic, options...)
	if err != nil {
		return err
	}

	defer c.openOutput()()
	c.notices.avoid(c.progress)
	err = c.print(ctx, consumer)
	// A position that could not be stored is a failure, also after Ctrl-C.
	err = cmp.Or(unlessStopped(c.out.Flush()), unlessStopped(err), consumer.Close())
	c.notices.conclude(err)
	return err
}

func (c *consumption) options(fail func(error)) ([]client.ConsumerOption, error) {
	steps, err := c.chain.steps()
	if c.chain.avro {
		steps = slices.Insert(steps, 0, avroDecoding())
	}
	flush := func() error { return c.out.Flush() }
	options := slices.Concat(c.span.options(), c.position.options(c.reportRemoved), c.tuning, c.chain.onError.ConsumerOptions(c.notices.skipped))
	options = append(options, client.Chain(steps...), client.OnModuleLog(c.notices.log), client.BeforeCommit(flush), client.OnIdle(func() {
		if err := flush(); err != nil {
			fail(err)
		}
	}))
	// One that follows a topic outlasts any restart, unless given a timeout.
	if c.span.stopAtEnd || c.timeout != 0 {
		options = append(options, client.GiveUpAfter(c.patience()))
	}
	return options, err
}
