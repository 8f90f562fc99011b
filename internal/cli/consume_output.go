package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/dustin/go-humanize/english"
	"golang.org/x/term"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/recordio"
)

// openOutput suits the output to a terminal, a pipe or a file.
func (c *consumption) openOutput() (done func()) {
	var out io.Writer = c.stdout
	done = func() {}
	terminal := isTerminal(c.stdout)
	if !terminal && !isPipe(c.stdout) && !c.noProgress { // what reads a pipe may be using the terminal
		c.progress = c.showProgress("Consuming from "+c.topic, unknownTotal)
		out, done = io.MultiWriter(out, c.progress), c.progress.stop
	}
	c.out = recordio.NewWriter(out, c.layout, c.look.delimiter)
	if terminal {
		c.out.EscapeControls()
		c.say("Consuming records from '%s' %s", c.topic, c.span.describe(c.position.name()))
	}
	if columns, _, err := term.GetSize(int(c.stdout.Fd())); c.look.truncate && err == nil {
		c.out.Truncate(columns)
	}
	return done
}

// notify is say while the output is open.
func (c *consumption) notify(format string, args ...any) {
	c.progress.interrupt(func() { c.say(format, args...) })
}

// print leaves the loop with a record unfinished only if that was not printed.
func (c *consumption) print(ctx context.Context, consumer *client.Consumer) error {
	left, skipped := c.limit, 0
	if left == 0 {
		return nil
	}
	defer func() {
		if skipped > 0 {
			c.notify("skipped %s that -O %s cannot show", english.Plural(skipped, "record", ""), c.look.output)
		}
	}()
	record := new(client.Record) // one for all, as what a layout is given is on the heap
	var err error
	for *record, err = range consumer.Records(ctx) {
		if err != nil {
			return err
		}
		switch err := c.out.Write(record); {
		case err == nil:
			if left--; left == 0 {
				return c.finishLast(ctx, consumer, record)
			}
		case !errors.Is(err, recordio.ErrUnfit):
			return err
		case c.look.suppressUnknown:
			skipped++
		default:
			return fmt.Errorf("-O %s cannot show offset %d of %s: %w; choose another -O, or pass --suppress-unknown to skip such records",
				c.look.output, record.Offset, partitionID{c.topic, record.Partition}, err)
		}
	}
	err = c.out.Flush()
	if c.span.end != nil && !c.span.stopAtEnd && isTerminal(c.stdout) {
		c.say("Reached offset %d", *c.span.end)
	}
	return err
}

// finishLast commits the record at which the loop is left, even after Ctrl-C.
func (c *consumption) finishLast(ctx context.Context, consumer *client.Consumer, last *client.Record) error {
	if c.position.name() == "" {
		return nil
	}
	ctx, cancel := outlast(ctx, interruptGrace)
	defer cancel()
	if err := consumer.Commit(ctx); err != nil || !consumer.MoreOutputs() {
		return err
	}
	c.notify("-n ended among the outputs of offset %d of %s, so the next run repeats them all; a larger -n gets past it",
		last.Offset, partitionID{c.topic, last.Partition})
	return nil
}
