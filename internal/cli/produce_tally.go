package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/leatstream/leat/internal/recordio"
)

// countingTime bounds the count of what a failed produce left unread, since an
// input may be vast or endless.
const countingTime = 250 * time.Millisecond

// A tally is what became of an input's records.
type tally struct {
	read int
	// acknowledged includes those in flight, until the producer has closed.
	acknowledged int
	// maybeStored counts the unacknowledged records that may be in the topic.
	maybeStored int
	// partial means that the input may have more than was read.
	partial bool

	// With a chain, acknowledged counts outputs: of those sent, from the records transformed.
	chained           bool
	transformed, sent int
}

func (t tally) String() string {
	total := fmt.Sprint(t.read, " ", english.PluralWord(t.read, "record", ""))
	text := fmt.Sprintf("%d of %s went unacknowledged", t.read-t.acknowledged, total)
	if t.chained {
		text = fmt.Sprintf("%d of %s did not get through the chain, and %d of %d %s went unacknowledged",
			t.read-t.transformed, total, t.sent-t.acknowledged, t.sent, english.PluralWord(t.sent, "output", ""))
	}
	if t.maybeStored > 0 {
		text += fmt.Sprintf(" (%d may be stored)", t.maybeStored)
	}
	if t.partial {
		text += ", and the rest of the input was not read"
	}
	return text
}

// whole reports whether nothing that was read is lost.
func (t tally) whole() bool {
	if t.chained {
		return t.transformed == t.read && t.acknowledged == t.sent
	}
	return t.acknowledged == t.read
}

// conclude adds to an error how many records it cost.
func (p *production) conclude(err error) error {
	if err == nil || errors.As(err, new(usageError)) {
		return err
	}
	p.countUnread()
	switch typed := isTerminal(p.in.file); {
	case typed && errors.Is(err, context.Canceled) && p.tally.whole():
		p.say("%s", p.tally) // Ctrl-C is as good a way to stop typing as Ctrl-D
		return nil
	case p.tally.read == 0:
		return fmt.Errorf("no records were sent: %w", err)
	}
	return fmt.Errorf("%s: %w", p.tally, err)
}

func (p *production) countUnread() {
	if p.raw {
		p.tally.read = 1
		return
	}
	if isTerminal(p.in.file) {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), countingTime)
	defer cancel()
	*p.in = input{ctx: ctx, file: p.in.file}
	var rest io.Reader = p.in
	if p.lines != nil {
		rest = p.lines.Rest()
	}
	unread, err := recordio.CountLines(rest, !p.readsJSON())
	p.tally.read += unread
	p.tally.partial = err != nil
}
