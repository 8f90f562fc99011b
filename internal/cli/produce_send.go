package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/recordio"
)

func (p *production) sendWhole(ctx context.Context) error {
	limit := p.producer.MaxRecordSize()
	if size := p.in.size(); size > int64(limit) {
		return p.tooLarge(fmt.Sprintf("the input, of %d bytes,", size))
	}
	value, err := recordio.ReadWhole(p.in, limit)
	if errors.Is(err, recordio.ErrTooLong) {
		return p.tooLarge("the input")
	} else if err != nil {
		return err
	}
	return p.send(ctx, p.key, value)
}

func (p *production) sendLines(ctx context.Context) error {
	p.lines = recordio.NewLines(p.in, p.producer.MaxRecordSize()+len(p.separator))
	// Without this, a failure would go unnoticed until the next line.
	p.in.onQuiet = func() error { return p.producer.Flush(ctx) }
	next := p.sendLine
	if isTerminal(p.in.file) {
		next = p.sendTypedLine
	}
	for {
		if err := next(ctx); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func (p *production) sendTypedLine(ctx context.Context) error {
	fmt.Fprint(p.stderr, "> ")
	if err := p.sendLine(ctx); err != nil {
		p.say("")
		return err
	}
	err := p.producer.Flush(ctx)
	if err == nil {
		p.say("Ok!")
	}
	return err
}

func (p *production) sendLine(ctx context.Context) error {
	number := p.tally.read + 1
	line, err := p.lines.Next()
	if errors.Is(err, recordio.ErrTooLong) {
		return p.tooLarge(fmt.Sprintf("line %d", number))
	} else if err != nil {
		return err
	}
	p.tally.read++

	key, value := p.key, line
	if p.separator != nil {
		var found bool
		if key, value, found = bytes.Cut(line, p.separator); !found {
			return fmt.Errorf("line %d does not have the key separator %q", number, p.separator)
		}
	}
	if err = p.send(ctx, key, value); errors.Is(err, client.ErrTooLarge) {
		return fmt.Errorf("line %d: %w", number, err)
	}
	return err
}

// send stamps a record with the time that it was read, which saves a look at the clock.
func (p *production) send(ctx context.Context, key, value []byte) error {
	err := p.producer.Send(ctx, client.Record{Key: key, Value: value, Headers: p.headers, Time: p.in.readAt})
	if err == nil {
		p.tally.acknowledged++
	}
	return err
}

func (p *production) tooLarge(what string) error {
	limit := p.producer.MaxRecordSize()
	return fmt.Errorf("%s is larger than the topic's max-record-size of %d bytes (%s); split it, or use a topic created with a larger --max-record-size",
		what, limit, size(int64(limit)))
}
