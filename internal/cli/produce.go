package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/recordio"
	"github.com/leatstream/leat/internal/wire"
)

// interruptGrace is how long after Ctrl-C records in flight may yet be acknowledged.
const interruptGrace = 2 * time.Second

func newProduceCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "produce TOPIC",
		Short: "Send a record for each line of standard input or of a file",
		Long: `Send a record for each line of standard input or of a file, without its LF or CRLF.
The exit status is 0 only if every record was acknowledged.`,
		Example: `  echo hello | leat produce greetings
  leat produce users -f users.txt --key-separator : --compression zstd
  leat produce images -f logo.png --raw --header type=image/png`,
		ValidArgsFunction: firstArgument(a.completeNames(topics())),
	}
	p := &production{app: a}
	flags := cmd.Flags()
	path := flags.StringP("file", "f", "-", "read this `FILE`; - is standard input")
	flags.BoolVar(&p.raw, "raw", false, "send the whole input as one record, byte for byte")
	flags.Var(parsed(&p.key, parseBytes), "key", "give every record this `KEY`")
	flags.Var(each(parseText, func(text string) { p.separator = []byte(text) }), "key-separator", "split each line into key and value at the first `TEXT`")
	flags.Var(optionFlag(&p.headers, parseKeyValue, newHeader), "header", "give every record the header `KEY=VALUE`; may be repeated")
	flags.Var(optionFlag(&p.options, batch.ParseCompression, client.Compress), "compression", "compress with this `CODEC`: none (default), gzip, snappy, lz4 or zstd")
	flags.VarP(optionFlag(&p.options, parsePartition, client.ToPartition), "partition", "p", "send every record to partition `N`")
	completeFlag(cmd, "compression", cobra.FixedCompletions([]string{"none", "gzip", "snappy", "lz4", "zstd"}, cobra.ShellCompDirectiveNoFileComp))

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := cmp.Or(atMostOne(cmd, "key-separator", "key"), atMostOne(cmd, "key-separator", "raw")); err != nil {
			return err
		}
		p.in = &input{ctx: cmd.Context(), file: a.stdin}
		if *path != "-" {
			file, err := os.Open(*path)
			if err != nil {
				return cannotRead(err)
			}
			defer file.Close()
			p.in.file = file
		}
		return p.conclude(p.run(cmd.Context(), args[0]))
	}
	return cmd
}

func newHeader(pair keyValue) client.Header {
	return client.Header{Key: pair.key, Value: []byte(pair.value)}
}

// A production is one run of produce.
type production struct {
	*app
	raw       bool
	key       []byte
	separator []byte
	headers   []client.Header
	options   []client.ProducerOption

	in       *input
	lines    *recordio.Lines // nil until reading begins, and with raw
	producer *client.Producer
	tally    tally
}

// run sends the input, and returns the first thing that went wrong.
func (p *production) run(ctx context.Context, topic string) error {
	c, err := p.connect(ctx)
	if err != nil {
		return err
	}
	defer c.Close()
	if p.producer, err = c.Producer(ctx, topic, p.options...); err != nil {
		return err
	}
	if !isTerminal(p.in.file) && !isPipe(p.in.file) { // what feeds a pipe may be using the terminal
		progress := p.showProgress("Producing to "+topic, p.in.size())
		defer progress.stop()
		p.in.copyTo = progress
	}

	send := p.sendLines
	if p.raw {
		send = p.sendWhole
	}
	sendErr := send(ctx)

	closing, cancel := outlast(ctx, interruptGrace)
	defer cancel()
	err = p.producer.Close(closing)
	if failure, ok := errors.AsType[*client.DeliveryError](err); ok {
		p.tally.acknowledged -= failure.NotStored + failure.Unknown
		p.tally.maybeStored = failure.Unknown
		return failure.Cause // it concerns earlier records than sendErr can
	}
	return cmp.Or(err, sendErr)
}

// outlast returns a context that ends a while after ctx does.
func outlast(ctx context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		wire.Pause(later, grace)
		cancel()
	})
	return later, func() {
		stop()
		cancel()
	}
}
