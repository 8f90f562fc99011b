package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os/signal"
	"syscall"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/avro/schemas"
	"github.com/leatstream/leat/internal/chains"
	"github.com/leatstream/leat/internal/recordio"
)

func newModuleTestCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "test",
		Short: "Run SmartModules here, on lines of input, and print their outputs",
		Long: `Run SmartModules here, on lines of input, and print their outputs. With no flag that
names a module, build and run the project in the current folder.

Only stored modules, registered schemas and dead letters need a cluster. If one answers,
a module that it stores beats a built-in of that name, as on produce and consume.`,
		Example: `  leat sm test --text hello                  # the project in this folder
  leat sm test --sm regex-filter -e 'regex=[Cc]at' -f facts.txt
  leat sm test --sm xml-to-json -e split=item -f feed.xml --raw
  leat consume facts -Bd | leat sm test --transforms chain.yaml`,
	}
	t := &trial{app: a}
	flags := cmd.Flags()
	flags.StringVarP(&t.path, "file", "f", "-", "read this `FILE`; - is standard input")
	flags.Var(optional(&t.text, func(text string) (string, error) { return text, nil }), "text", "take this `TEXT` as the only record")
	flags.Bool("stdin", false, "read standard input, as by default")
	flags.BoolVar(&t.raw, "raw", false, "take the whole input as one record, byte for byte")
	flags.Var(parsed(&t.key, parseBytes), "key", "give every record this `KEY`")
	flags.BoolVarP(&t.withKey, "key-value", "k", false, "print [key] before each value")
	flags.BoolVarP(&t.verbose, "verbose", "v", false, "say how many records went in and came out")
	t.chain.addFlags(a, cmd, map[string]string{"wasm-file": "smartmodule-path"})
	flags.Lookup("smartmodule-path").Usage += "; also --wasm-file"
	flags.VarP(optionFlag(&t.past, parseBytes, func(value []byte) client.Record { return client.Record{Value: value} }),
		"record", "r", "have modules look back on an earlier record with this `VALUE`; may be repeated")
	flags.VarP(optional(&t.last, parseOffset), "lookback-last", "l", "look back on only the last `N` of those (default the step's lookback, or all)")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := cmp.Or(atMostOne(cmd, "text", "file", "stdin"), t.chain.checkTogether(cmd)); err != nil {
			return err
		}
		signal.Ignore(syscall.SIGPIPE)
		if err := t.run(cmd.Context()); !errors.Is(err, syscall.EPIPE) {
			return err
		}
		return nil
	}
	return cmd
}

// A trial is one run of sm test.
type trial struct {
	*app
	chain                 chainFlags
	path                  string
	text                  *string
	key                   []byte
	raw, withKey, verbose bool
	past                  []client.Record
	last                  *int64

	out     *recordio.Writer
	outputs int
}

func (t *trial) run(ctx context.Context) error {
	in, done, err := t.openInput(ctx, t.path)
	if err != nil {
		return err
	}
	defer done()
	notices := t.newChainNotices(t.chain.onError)
	notices.whole = t.raw || t.text != nil
	runner, release, err := t.openChain(ctx, chains.Options{
		Engine: newEngine(), Past: t.lookBack, OnError: t.chain.onError, Skipped: notices.skipped, Log: notices.log,
		Registries: schemas.Anywhere(), Persist: true,
	})
	if err != nil {
		return err
	}
	defer release()

	t.openOutput()
	f := &chains.Feed{Runner: runner, Emit: t.print}
	in.onEmpty = func() error { return cmp.Or(f.Drain(ctx), t.out.Flush()) }
	readErr := t.read(ctx, in, f)
	err = cmp.Or(notices.blame(cmp.Or(in.onEmpty(), readErr)), runner.Close(ctx))
	notices.conclude(err)
	if t.verbose {
		t.say("%s in, %d out", english.Plural(f.Done, "record", ""), t.outputs)
	}
	return err
}

func (t *trial) openOutput() {
	layout := recordio.Raw()
	if t.withKey {
		layout = recordio.WithKey(layout)
	}
	if t.out = recordio.NewWriter(t.stdout, layout, "\n"); isTerminal(t.stdout) {
		t.out.EscapeControls()
	}
}

func (t *trial) print(output *client.Record) error {
	t.outputs++
	return t.out.Write(output)
}

func (t *trial) read(ctx context.Context, in *input, f *chains.Feed) error {
	if t.text != nil {
		return f.Add(ctx, client.Record{Key: t.key, Value: []byte(*t.text)}, 1)
	}
	if isTerminal(in.file) {
		t.say("Type records, and end with Ctrl-D")
	}
	if t.raw {
		value, err := recordio.ReadWhole(in, chains.MaxInput)
		if errors.Is(err, recordio.ErrTooLong) {
			return tooLargeForChain("the input")
		} else if err != nil {
			return err
		}
		return f.Add(ctx, client.Record{Key: t.key, Value: value}, 1)
	}
	lines := recordio.NewLines(in, chains.MaxInput)
	for line := 1; ; line++ {
		value, err := lines.Next()
		if err == nil {
			err = f.Add(ctx, client.Record{Key: t.key, Value: value, Time: in.readAt}, line)
		}
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, recordio.ErrTooLong):
			return tooLargeForChain(fmt.Sprint("line ", line))
		case err != nil:
			return err
		}
	}
}

func tooLargeForChain(what string) error {
	return fmt.Errorf("%s is larger than the %s that a chain takes as one record; split it", what, size(chains.MaxInput))
}

// lookBack yields the last of the records of -r, which are all new.
func (t *trial) lookBack(_ context.Context, lookback client.Lookback) iter.Seq2[client.Record, error] {
	return func(yield func(client.Record, error) bool) {
		for i, record := range t.past {
			record.Offset, record.Time = int64(i), time.Now()
			if (lookback.Last == 0 || int64(len(t.past)-i) <= lookback.Last) && !yield(record, nil) {
				return
			}
		}
	}
}
