package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/chains"
	"github.com/leatstream/leat/internal/recordio"
	"github.com/leatstream/leat/internal/wire"
)

func (p *production) sendWhole(ctx context.Context) error {
	p.line = 1
	limit := p.maxInputSize()
	if size := p.in.size(); size > int64(limit) {
		return p.tooLarge(fmt.Sprintf("the input, of %d bytes,", size))
	}
	value, err := recordio.ReadWhole(p.in, limit)
	if errors.Is(err, recordio.ErrTooLong) {
		return p.tooLarge("the input")
	} else if err != nil {
		return err
	}
	if value, err = p.trimMark(value); err != nil {
		return err
	}
	return p.take(ctx, client.Record{Key: p.key, Value: value})
}

func (p *production) sendLines(ctx context.Context) error {
	limit := p.maxInputSize() + len(p.separator)
	if p.jsonl {
		limit = recordio.MaxJSONLine(limit)
	}
	p.lines = recordio.NewLines(p.in, limit)
	// Without this, a failure would go unnoticed until the next line.
	p.in.onQuiet = func() error { return p.flush(ctx) }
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
	err := p.flush(ctx)
	if err == nil {
		p.say("Ok!")
	}
	return err
}

func (p *production) sendLine(ctx context.Context) error {
	line, err := p.nextLine()
	if errors.Is(err, recordio.ErrTooLong) {
		return p.tooLarge(fmt.Sprintf("line %d", p.line))
	} else if err != nil {
		return err
	}
	p.tally.read++

	record := client.Record{Key: p.key, Value: line}
	if p.jsonl {
		if record, err = p.parser.Parse(line); err != nil && p.tally.read == 1 {
			return fmt.Errorf("line %d: %w; if each line is only a value, leave out -I jsonl", p.line, err)
		} else if err != nil {
			return fmt.Errorf("line %d: %w", p.line, err)
		}
	} else if p.separator != nil {
		var found bool
		if record.Key, record.Value, found = bytes.Cut(line, p.separator); !found {
			return fmt.Errorf("line %d does not have the key separator %q", p.line, p.separator)
		}
	}
	if err = p.take(ctx, record); p.feed == nil && isRefusal(err) {
		return fmt.Errorf("line %d: %w", p.line, err)
	}
	return err
}

// isRefusal reports whether a producer's error is about the one record that it was given.
func isRefusal(err error) bool {
	return errors.Is(err, client.ErrTooLarge) || errors.Is(err, client.ErrInvalid)
}

// nextLine returns the next line that stands for a record.
func (p *production) nextLine() ([]byte, error) {
	for {
		p.line++
		line, err := p.lines.Next()
		if err == nil && p.line == 1 {
			line, err = p.trimMark(line)
		}
		if err != nil || !p.readsJSON() || !recordio.IsBlank(line) {
			return line, err
		}
	}
}

// readsJSON reports whether the input is known to be JSON, in which a blank line is no record.
func (p *production) readsJSON() bool { return p.jsonl || p.chain.avro && !p.chain.given() }

// trimMark removes a byte order mark from the start of an input that is JSON.
func (p *production) trimMark(start []byte) ([]byte, error) {
	if !p.readsJSON() || p.jsonl { // whose parser does it
		return start, nil
	}
	start, err := recordio.TrimByteOrderMark(start)
	if err != nil {
		return nil, fmt.Errorf("line 1: %w", err)
	}
	return start, nil
}

// take completes a record of the input, and passes it to the chain or else sends it.
func (p *production) take(ctx context.Context, record client.Record) error {
	recordio.Complete(&record, p.in.readAt, p.headers)
	if p.feed != nil {
		return p.feed.Add(ctx, record, p.line)
	}
	return p.send(ctx, record)
}

func (p *production) send(ctx context.Context, record client.Record) error {
	if size := (&batch.Record{Key: record.Key, Value: record.Value, Headers: record.Headers}).Size(); size > p.maxRequest {
		return wire.TooLarge.Errorf("a record of %d bytes is larger than the --max-request-size of %d; split it, or raise that", size, p.maxRequest)
	}
	if err := p.producer.Send(ctx, record); err != nil {
		return err
	}
	p.tally.acknowledged++
	if p.echo != nil {
		return p.show(record)
	}
	return nil
}

// show takes its own copy of the record, so that only then is one put on the heap.
func (p *production) show(record client.Record) error {
	return cmp.Or(p.echo.Write(&record), p.echo.Flush())
}

func (p *production) maxRecordSize() int { return min(p.producer.MaxRecordSize(), p.maxRequest) }

// maxInputSize is larger with a chain, which may split a record or shrink it.
func (p *production) maxInputSize() int {
	if p.feed != nil {
		return chains.MaxInput
	}
	return p.maxRecordSize()
}

func (p *production) tooLarge(what string) error {
	if p.feed != nil {
		return tooLargeForChain(what)
	}
	limit := p.maxRecordSize()
	if limit < p.producer.MaxRecordSize() {
		return fmt.Errorf("%s is larger than the --max-request-size of %d bytes; split it, or raise that", what, limit)
	}
	return fmt.Errorf("%s is larger than the topic's max-record-size of %d bytes (%s); split it, or raise that with `leat topic alter --max-record-size`",
		what, limit, size(int64(limit)))
}
