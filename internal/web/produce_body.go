package web

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/chains"
	"github.com/leatstream/leat/internal/recordio"
	"github.com/leatstream/leat/internal/service"
	"github.com/leatstream/leat/internal/wire"
)

// The forms that records take in a body.
const (
	formatRaw   = "raw"
	formatLines = "lines"
	formatJSONL = "jsonl"
)

// A body is a request's, with errors that say why it ended early.
type body struct {
	request    *http.Request
	upload     *service.Upload
	beforeRead func() error
	readAt     time.Time
}

func (b *body) Read(p []byte) (int, error) {
	if b.beforeRead != nil {
		if err := b.beforeRead(); err != nil {
			return 0, err
		}
	}
	if err := b.ended(); err != nil {
		return 0, err
	}
	n, err := b.upload.Read(p)
	b.readAt = time.Now()
	switch {
	case err == nil, errors.Is(err, io.EOF), errors.As(err, new(wire.Reason)):
		return n, err
	case b.ended() != nil:
		return n, b.ended()
	}
	return n, wire.Invalid.Errorf("the body was cut short (%v); send the rest again", err)
}

// ended returns why the node has ended the request, if it has.
func (b *body) ended() error {
	if cause := context.Cause(b.request.Context()); !errors.Is(cause, context.Canceled) {
		return cause
	}
	return nil
}

func (p *production) maxRecordSize() int {
	if len(p.chain.steps) > 0 {
		return chains.MaxInput // a chain may split a record, or shrink it
	}
	return p.producer.MaxRecordSize()
}

func (p *production) sendBody(ctx context.Context) error {
	limit := p.maxRecordSize()
	var err error
	if p.format == formatLines || p.format == formatJSONL {
		err = p.sendLines(ctx, limit)
	} else {
		err = p.sendWhole(ctx, limit)
	}
	if errors.Is(err, recordio.ErrTooLong) {
		return wire.TooLarge.Errorf("the record on line %d is over the limit of %d bytes; split it, or raise the topic's max-record-size", p.tally.lines+1, limit)
	}
	return err
}

func (p *production) sendWhole(ctx context.Context, limit int) error {
	if p.body.request.ContentLength > int64(limit) {
		return recordio.ErrTooLong
	}
	value, err := recordio.ReadWhole(&p.body, limit)
	if err == nil {
		err = p.take(ctx, &client.Record{Key: p.key, Value: value}, 1)
	}
	if err == nil {
		p.tally.lines = 1
	}
	return err
}

func (p *production) sendLines(ctx context.Context, limit int) error {
	parse := p.parseValue
	if p.format == formatJSONL {
		parse, limit = new(recordio.JSONLineParser).Parse, recordio.MaxJSONLine(limit)
	}
	lines := recordio.NewSizedLines(&p.body, limit+len(p.separator), p.body.request.ContentLength)
	for ; ; p.tally.lines++ {
		p.body.upload.Passed()
		line, err := lines.Next()
		if err != nil {
			if errors.Is(err, io.EOF) {
				return nil
			}
			return err
		}
		if recordio.IsBlank(line) {
			continue
		}
		record, err := parse(line)
		if err != nil {
			return wire.Invalid.Errorf("line %d: %v", p.tally.lines+1, err)
		}
		if err := p.take(ctx, &record, p.tally.lines+1); err != nil {
			return err
		}
	}
}

func (p *production) parseValue(line []byte) (_ client.Record, err error) {
	if p.tally.lines == 0 {
		if line, err = recordio.TrimByteOrderMark(line); err != nil {
			return client.Record{}, err
		}
	}
	if p.separator == nil {
		return client.Record{Key: p.key, Value: line}, nil
	}
	key, value, found := bytes.Cut(line, p.separator)
	if !found {
		err = fmt.Errorf("it does not have the key separator %.40q", p.separator)
	}
	return client.Record{Key: key, Value: value}, err
}
