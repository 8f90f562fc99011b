package http

import (
	"bytes"
	"context"
	"io"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/connector"
)

const (
	byteOrderMark = "\ufeff"
	// maxIDBytes is about the most that servers take back in a header.
	maxIDBytes = 4 << 10
)

// readEvents makes a record of each server-sent event's data.
func (r *reading) readEvents(ctx context.Context, body io.Reader, output *output) error {
	place := &r.events
	flushed := place.sent
	flush := func() error {
		id := place.sent
		if id == flushed {
			return r.out.Flush(ctx, nil)
		}
		flushed = id
		return r.out.Flush(ctx, func() error { return place.keep(id) })
	}
	parser := eventParser{limit: r.env.MaxRecordBytes, id: place.sent, retry: &place.retry}
	return parser.read(connector.BeforeReads(flush, body), func(e event) error {
		if e.data != nil {
			if err := r.send(ctx, output, e.data, "an event", e.headers()...); err != nil {
				return err
			}
		}
		// An ID that cannot be sent back leaves an older one in force, which only repeats events.
		if len(e.id) <= maxIDBytes && httpguts.ValidHeaderFieldValue(e.id) {
			place.sent = e.id
		}
		return nil
	})
}

// An event is what comes before an empty line. Its data is nil if it had none.
type event struct {
	name, id string
	data     []byte
}

func (e event) headers() (headers []client.Header) {
	if e.name != "" {
		headers = append(headers, client.Header{Key: "sse-event", Value: []byte(e.name)})
	}
	if e.id != "" {
		headers = append(headers, client.Header{Key: "sse-id", Value: []byte(e.id)})
	}
	return headers
}

// An eventParser reads an event stream as the HTML standard says, but leaves bytes that are not
// UTF-8 as they are. Of data over the limit it keeps only a start, which is over the limit too.
type eventParser struct {
	limit    int
	retry    *time.Duration
	name, id string
	data     []byte // has a line break after each line
}

func (p *eventParser) read(from io.Reader, each func(event) error) error {
	first := true
	return split(withLineFeeds(from), []byte("\n"), p.limit+len(byteOrderMark+"data: "), func(line []byte) error {
		if first {
			line, first = bytes.TrimPrefix(line, []byte(byteOrderMark)), false
		}
		if len(line) > 0 {
			p.field(line)
			return nil
		}
		e := event{name: p.name, id: p.id}
		if len(p.data) > 0 {
			e.data = p.data[:len(p.data)-1]
		}
		p.name, p.data = "", p.data[:0]
		return each(e)
	})
}

func (p *eventParser) field(line []byte) {
	name, value, _ := bytes.Cut(line, []byte(":"))
	value = bytes.TrimPrefix(value, []byte(" "))
	switch string(name) {
	case "data":
		if len(p.data)-1 <= p.limit {
			p.data = append(append(p.data, value...), '\n')
		}
	case "event":
		p.name = string(value)
	case "id":
		if bytes.IndexByte(value, 0) < 0 {
			p.id = string(value)
		}
	case "retry":
		if wait, ok := askedWait(string(value), time.Millisecond); ok {
			*p.retry = max(wait, 10*time.Millisecond)
		}
	}
}

// withLineFeeds turns each CR and CRLF into LF, without waiting to see what follows a CR.
func withLineFeeds(from io.Reader) io.Reader {
	var last byte
	return connector.ReaderFunc(func(p []byte) (int, error) {
		n, err := from.Read(p)
		kept := p[:0]
		for _, b := range p[:n] {
			if b == '\r' {
				kept = append(kept, '\n')
			} else if b != '\n' || last != '\r' {
				kept = append(kept, b)
			}
			last = b
		}
		return len(kept), err
	})
}
