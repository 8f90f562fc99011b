package http

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/connector"
)

// letterBytes is how much a dead letter keeps of something that is too large for a record.
const letterBytes = 1 << 10

// A reading is one call of Read.
type reading struct {
	*Source
	caller *caller
	env    *connector.Env
	out    connector.Outlet
}

// request makes one request, and records of its response.
func (r *reading) request(ctx context.Context) error {
	idle := &timeout{cmp.Or(r.idleTimeout, 5*time.Minute), "idle_timeout"}
	first := &timeout{r.requestTimeout, "http_request_timeout"}
	if r.stream {
		first = idle // some send their headers only with the first piece
	}
	dog := watch(ctx, first)
	defer dog.close()
	response, err := r.caller.call(dog.ctx, []byte(r.body), r.events.header())
	if err != nil {
		return dog.explain(err)
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNoContent || response.StatusCode == http.StatusNotModified {
		r.working()
		return nil
	} else if err := cmp.Or(checkStatus(response), checkEncoding(response)); err != nil {
		return err
	}

	output := r.newOutput(response)
	mediaType, _, _ := strings.Cut(response.Header.Get("Content-Type"), ";")
	if strings.EqualFold(strings.TrimSpace(mediaType), "text/event-stream") {
		r.working()
		return dog.explain(r.readEvents(ctx, dog.reader(response.Body, idle), output))
	} else if r.stream {
		r.working()
		return dog.explain(r.readPieces(ctx, dog.reader(response.Body, idle), output))
	}
	body, err := r.readRecord(response.Body)
	if dog.rest(); err != nil {
		return dog.explain(fmt.Errorf("its response broke off: %w", err))
	}
	r.working()
	return r.send(ctx, output, body, "a response")
}

// checkEncoding keeps what is still compressed from being split, or stored as if it were not.
func checkEncoding(response *http.Response) error {
	coding := strings.ToLower(response.Header.Get("Content-Encoding"))
	if slices.Contains([]string{"gzip", "x-gzip", "deflate", "br", "zstd"}, coding) && response.Request.Method != http.MethodHead {
		return fmt.Errorf("its response is compressed with %s, which was not asked for", coding)
	}
	return nil
}

func (r *reading) working() {
	r.backoff.Reset()
	r.env.Working()
}

// readRecord reads just enough to tell that there is too much.
func (r *reading) readRecord(from io.Reader) ([]byte, error) {
	return io.ReadAll(io.LimitReader(from, int64(r.env.MaxRecordBytes)+1))
}

func (r *reading) send(ctx context.Context, output *output, body []byte, what string, headers ...client.Header) error {
	if limit := r.env.MaxRecordBytes; len(body) > limit {
		reason := fmt.Errorf("%s is over the %s that a record may have", what, humanize.IBytes(uint64(limit)))
		return r.out.Refuse(ctx, client.Record{Value: body[:min(limit, letterBytes)]}, reason)
	}
	return r.out.Send(ctx, client.Record{Value: output.value(body), Headers: headers})
}

func (r *reading) readPieces(ctx context.Context, body io.Reader, output *output) error {
	flush := func() error { return r.out.Flush(ctx, nil) }
	return split(connector.BeforeReads(flush, body), []byte(r.delimiter), r.env.MaxRecordBytes, func(piece []byte) error {
		return r.send(ctx, output, piece, "a piece of the stream")
	})
}

// awaitStored also keeps polls from piling up while the cluster is away.
func (r *reading) awaitStored(ctx context.Context) error {
	id := r.events.sent
	return connector.FlushAndWait(ctx, r.out, func() error { return r.events.keep(id) })
}
