package cli

import (
	"cmp"
	"context"
	"errors"
	"math"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/chains"
	"github.com/leatstream/leat/internal/config"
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
Any SmartModules run here first, and their outputs are sent instead.
The exit status is 0 only if every record was acknowledged.`,
		Example: `  echo hello | leat produce greetings
  leat produce users -f users.txt --key-separator : --compression zstd
  leat produce images -f logo.png --raw --header type=image/png
  leat produce bikes -f bikes.xml --raw --smartmodule xml-to-json -e split=station
  leat produce users -f users.jsonl --avro     # to a topic that has a --schema
  leat consume users -Bd -O jsonl | leat produce copy -I jsonl
  echo '{"key":"ann","value":null}' | leat produce users -I jsonl     # a tombstone`,
		ValidArgsFunction: firstArgument(a.completeFrom(topicNames)),
	}
	p := &production{app: a, batchSize: math.MaxInt32, maxRequest: math.MaxInt32}
	flags := cmd.Flags()
	path := flags.StringP("file", "f", "-", "read this `FILE`; - is standard input")
	addChoiceFlag(cmd, "input", "I", "read this `FORMAT`: lines (default), each a value; or jsonl, whole records as from consume -O jsonl",
		func(format string) { p.jsonl = format == "jsonl" }, "lines", "jsonl")
	flags.BoolVar(&p.raw, "raw", false, "send the whole input as one record, byte for byte")
	flags.Var(parsed(&p.key, parseBytes), "key", "give every record this `KEY`")
	flags.Var(each(parseText, func(text string) { p.separator = []byte(text) }), "key-separator", "split each line into key and value at the first `TEXT`")
	flags.Var(optionFlag(&p.headers, parseKeyValue, newHeader), "header", "give every record the header `KEY=VALUE`; may be repeated")
	flags.Var(optionFlag(&p.options, batch.ParseCompression, client.Compress), "compression", "compress with this `CODEC`: none, gzip, snappy, lz4 or zstd (default the topic's, or none)")
	flags.VarP(optionFlag(&p.options, parsePartition, client.ToPartition), "partition", "p", "send every record to partition `N`")
	flags.BoolVarP(&p.verbose, "verbose", "v", false, "print [key] value for each record as it is sent")
	flags.BoolVar(&p.chain.avro, "avro", false, "encode JSON values, after any SmartModules, with the latest schema of the topic's subject")
	p.chain.addFlags(a, cmd, nil)
	flags.Var(optionFlag(&p.options, config.ParseDuration, client.Linger), "linger", "have a batch wait this `DURATION` for more records (default 0s)")
	flags.Var(parsed(&p.batchSize, parseByteCount), "batch-size", "put up to this `SIZE` in a batch (default and most 512KiB); a larger record goes alone")
	flags.Var(parsed(&p.maxRequest, parseByteCount), "max-request-size", "refuse a record over this `SIZE`, and make no larger batch (default the topic's max-record-size)")
	addIsolationFlag(cmd, "acknowledges only committed records")
	addChoiceFlag(cmd, "delivery-semantic", "", "either `KIND`, at-least-once or at-most-once, stores an acknowledged record exactly once",
		func(string) {}, "at-least-once", "at-most-once")
	completeFlag(cmd, "partition", a.completePartitionsOf)
	completeFlag(cmd, "compression", completeWords("none", "gzip", "snappy", "lz4", "zstd"))

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := p.check(cmd); err != nil {
			return err
		}
		p.notices = a.newChainNotices(p.chain.onError)
		p.notices.whole = p.raw
		in, done, err := a.openInput(cmd.Context(), *path)
		if err != nil {
			return err
		}
		defer done()
		p.in = in
		err = p.run(cmd.Context(), args[0])
		p.notices.conclude(err)
		return p.conclude(err)
	}
	return cmd
}

func newHeader(pair keyValue) client.Header {
	return client.Header{Key: pair.key, Value: []byte(pair.value)}
}

// A production is one run of produce.
type production struct {
	*app
	raw, jsonl, verbose   bool
	batchSize, maxRequest int
	key                   []byte
	separator             []byte
	headers               []client.Header
	options               []client.ProducerOption
	chain                 chainFlags

	in       *input
	lines    *recordio.Lines // nil until reading begins, and with raw
	line     int             // the number of the last one read
	parser   recordio.JSONLineParser
	echo     *recordio.Writer // nil without verbose
	feed     *chains.Feed     // nil without a chain
	notices  *chainNotices
	producer *client.Producer
	tally    tally
}

func (p *production) check(cmd *cobra.Command) error {
	for _, flag := range []string{"raw", "key", "key-separator"} {
		if p.jsonl && cmd.Flags().Changed(flag) {
			return conflict("input jsonl", flag)
		}
	}
	return cmp.Or(atMostOne(cmd, "key-separator", "key"), atMostOne(cmd, "key-separator", "raw"), atMostOne(cmd, "input", "raw"), p.chain.check(cmd))
}

// run sends the input, and returns the first thing that went wrong.
func (p *production) run(ctx context.Context, topic string) error {
	steps, err := p.chain.steps()
	if err != nil {
		return err
	}
	c, err := p.connect(ctx)
	if err != nil {
		return err
	}
	defer c.Close()
	p.options = append(p.options, client.BatchSize(min(p.batchSize, p.maxRequest)))
	if p.producer, err = c.Producer(ctx, topic, p.options...); err != nil {
		return err
	}
	if p.chain.avro {
		encoding, err := avroEncoding(ctx, c.Admin(), topic)
		if err != nil {
			return err
		}
		steps = append(steps, encoding)
	}
	if len(steps) > 0 {
		if err := p.openChain(ctx, c, topic, steps); err != nil {
			return err
		}
	}
	if p.verbose {
		p.openEcho()
	} else if !isTerminal(p.in.file) && !isPipe(p.in.file) { // what feeds a pipe may be using the terminal
		progress := p.showProgress("Producing to "+topic, p.in.size())
		defer progress.stop()
		p.in.copyTo = progress
		p.notices.avoid(progress)
	}

	send := p.sendLines
	if p.raw {
		send = p.sendWhole
	}
	sendErr := p.notices.blame(p.drain(ctx, send(ctx)))

	closing, cancel := outlast(ctx, interruptGrace)
	defer cancel()
	err = p.producer.Close(closing)
	p.tally.sent = p.tally.acknowledged
	lettersErr := p.closeChain(closing)
	if failure, ok := errors.AsType[*client.DeliveryError](err); ok {
		p.tally.acknowledged -= failure.NotStored + failure.Unknown
		p.tally.maybeStored = failure.Unknown
		return failure.Cause // it concerns earlier records than sendErr can
	}
	return cmp.Or(err, lettersErr, sendErr)
}

func (p *production) openEcho() {
	signal.Ignore(syscall.SIGPIPE) // so that a reader who leaves is a failure that is counted
	p.echo = recordio.NewWriter(p.stdout, recordio.WithKey(recordio.Raw()), "\n")
	if isTerminal(p.stdout) {
		p.echo.EscapeControls()
	}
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
