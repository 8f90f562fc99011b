package http

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/config"
	"github.com/leatstream/leat/internal/connector"
)

const (
	// maxAnswerBytes is how much of an answer is read for the sake of keeping the connection.
	maxAnswerBytes = 256 << 10
	// maxKeyBytes fits, once it is escaped, in what servers allow a header.
	maxKeyBytes = 2 << 10
)

// A Sink sends records to an endpoint, one request at a time.
type Sink struct {
	target
	tombstones string
	// batch is the most records in a request, as JSON lines. Zero sends each as it is.
	batch int
}

// NewSink returns a Sink with the default settings.
func NewSink(connector.Origin) connector.Settings {
	return &Sink{target: newTarget(http.MethodPost, "leat/http-sink"), tombstones: "send"}
}

// Shape implements [connector.Settings].
func (s *Sink) Shape() config.Shape {
	keys := s.keys("http", "https")
	maps.Copy(keys, config.Keys{
		"tombstones": config.Choice(&s.tombstones, "send", "skip"),
		"batch":      config.Int(&s.batch, 1, 100_000),
	})
	return config.Checked{Shape: keys, Check: s.check}
}

// Write implements [connector.Sink].
func (s *Sink) Write(ctx context.Context, env *connector.Env, in connector.Inlet) error {
	c, err := s.open(env, redirects{delivers: true})
	if err != nil {
		return err
	}
	defer c.CloseIdleConnections()
	w := writing{s, c, in}
	for {
		records, err := in.Next(ctx)
		if err != nil {
			return err
		}
		if err := w.write(ctx, records, s.batch); err != nil {
			return err
		}
	}
}

// A writing is one call of Write.
type writing struct {
	*Sink
	caller *caller
	in     connector.Inlet
}

// write confirms or refuses each record, in order.
func (w writing) write(ctx context.Context, records []client.Record, batch int) error {
	for len(records) > 0 {
		count, err := w.deliverNext(ctx, records, batch)
		status, _ := errors.AsType[statusError](err)
		switch {
		case err == nil:
			w.in.Confirm(count)
		case status.condemns() && count > 1: // halves find the record that is to blame
			err = w.write(ctx, records[:count], (count+1)/2)
		case status.condemns() || errors.As(err, new(unfit)):
			err = w.in.Refuse(ctx, err)
		default:
			err = w.retry(err, 0)
		}
		if err != nil {
			return err
		}
		records = records[count:]
	}
	return nil
}

// unfit is why a record cannot be made into a request.
type unfit string

func (u unfit) Error() string { return string(u) }

// deliverNext makes a request of the first record or, in a batch, the first few.
func (w writing) deliverNext(ctx context.Context, records []client.Record, batch int) (count int, err error) {
	switch first := records[0]; {
	case first.Value == nil && w.tombstones == "skip":
		return 1, nil
	case first.Value == nil && len(first.Key) > maxKeyBytes:
		return 1, unfit(fmt.Sprintf("a tombstone's key goes in a header, and may have at most %d bytes", maxKeyBytes))
	case first.Value == nil:
		return 1, w.deliver(ctx, nil, http.Header{"Leat-Tombstone": {"key=" + url.QueryEscape(string(first.Key))}})
	case batch == 0:
		return 1, w.deliver(ctx, bytes.Clone(first.Value), nil)
	}
	var lines bytes.Buffer
	for count < min(batch, len(records)) && json.Compact(&lines, records[count].Value) == nil {
		lines.WriteByte('\n')
		count++
	}
	if count == 0 {
		return 1, unfit("it is not JSON, which batch needs")
	}
	return count, w.deliver(ctx, lines.Bytes(), http.Header{"Content-Type": {"application/x-ndjson"}})
}

func (w writing) deliver(ctx context.Context, body []byte, header http.Header) error {
	dog := watch(ctx, &timeout{w.requestTimeout, "http_request_timeout"})
	defer dog.close()
	response, err := w.caller.call(dog.ctx, body, header)
	if err != nil {
		return dog.explain(err)
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, maxAnswerBytes) // the status has said it all
	if err = checkStatus(response); err == nil {
		w.backoff.Reset()
	}
	return err
}
