package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/chains"
	"github.com/leatstream/leat/internal/recordio"
	"github.com/leatstream/leat/internal/service"
	"github.com/leatstream/leat/internal/wire"
)

var errEncoded = wire.Invalid.Errorf("a body with a Content-Encoding is not taken; send it as it is")

// A production is one request to produce.
type production struct {
	key, separator []byte
	headers        []client.Header
	partition      int
	format         string
	chain          chain

	producer *client.Producer
	feed     *chains.Feed // nil without a chain
	body     body
	tally    tally
}

func (a *api) produce(w http.ResponseWriter, r *http.Request) error {
	ctx, cancel := lingering(r.Context())
	defer cancel()
	p := &production{partition: service.AnyPartition}
	err := p.configure(r)
	if err == nil {
		err = p.run(ctx, a.Host, r)
	}

	outcome, status := p.tally.outcome(), http.StatusOK
	if err != nil {
		outcome.Error, status = new(service.ProblemOf(err)), service.HTTPStatus(err)
	}
	if err != nil && r.ContentLength < 0 {
		w.Header().Set("Connection", "close") // or the answer would wait for more of a slow body
	}
	if errors.Is(err, errEncoded) {
		w.Header().Set("Accept-Encoding", "identity")
		status = http.StatusUnsupportedMediaType
	}
	w.Header().Set("Content-Type", typeJSON)
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(outcome) // the caller may have gone
	return nil
}

// lingering returns a context that ends a little after a request's, so that the caller
// can be told the fate of what is in flight.
func lingering(request context.Context) (context.Context, func()) {
	const ended, halfClosed = 500 * time.Millisecond, 5 * time.Second
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(request))
	stop := context.AfterFunc(request, func() {
		cause, wait := context.Cause(request), ended
		if errors.Is(cause, context.Canceled) {
			wait = halfClosed // a caller that has only stopped sending looks like one that has gone
		}
		wire.Pause(ctx, wait)
		cancel(cause)
	})
	return ctx, func() { stop(); cancel(nil) }
}

func (p *production) configure(r *http.Request) error {
	q, err := p.chain.params().and(params{
		"key":           one(&p.key, parseBytes),
		"key-separator": one(&p.separator, parseBytes),
		"header":        many(&p.headers, parsePair),
		"partition":     one(&p.partition, atLeast(0)),
		"format":        one(&p.format, oneOf(formatRaw, formatLines, formatJSONL)),
	}).read(r)
	if err != nil {
		return err
	}
	if p.format == "" && hasType(r.Header.Get("Content-Type"), typeJSONLines) {
		p.format = formatLines
	}
	switch encoding := strings.Join(r.Header.Values("Content-Encoding"), ""); {
	case encoding != "" && !strings.EqualFold(encoding, "identity"):
		return errEncoded
	case p.separator != nil && (p.format != formatLines || len(p.separator) == 0):
		return wire.Invalid.Errorf(`parameter "key-separator" cannot be empty, and needs a body of lines: %s, or format=lines`, typeJSONLines)
	case p.key != nil && p.format == formatJSONL:
		return wire.Invalid.Errorf(`with format=jsonl each line has its own key, so leave out the parameter "key"`)
	}
	return cmp.Or(q.atMostOne("key", "key-separator"), p.chain.assemble(q))
}

// hasType reports whether a header names this media type, with any parameters.
func hasType(header, mediaType string) bool {
	name, _, _ := strings.Cut(header, ";")
	return strings.EqualFold(strings.TrimSpace(name), mediaType)
}

func (p *production) run(ctx context.Context, host *service.Host, r *http.Request) error {
	body := newRewinder(r)
	r.Body = body
	startOver := func() bool {
		whole, ok := body.rewound()
		if !ok || p.tally.outcome().Stored > 0 {
			return false
		}
		r.Body, p.tally = whole, tally{}
		return true
	}
	write := func(producer *client.Producer) error { return p.attempt(ctx, host, r, producer) }
	return host.Produce(ctx, service.Target{Topic: r.PathValue("topic"), Partition: p.partition}, write, startOver)
}

func (p *production) attempt(ctx context.Context, host *service.Host, r *http.Request, producer *client.Producer) (err error) {
	p.producer, p.body = producer, body{request: r, readAt: time.Now()}
	p.body.upload = host.Upload(r, p.maxRecordSize())
	defer p.body.upload.Passed()
	if len(p.chain.steps) > 0 {
		err = p.sendThroughChain(ctx, host, r.PathValue("topic"))
	} else {
		err = p.sendBody(ctx)
	}
	return cmp.Or(p.tally.settle(ctx), err) // the former is about an earlier line
}

func (p *production) sendThroughChain(ctx context.Context, host *service.Host, topic string) error {
	c, release, err := host.Client(ctx)
	if err != nil {
		return err
	}
	defer release()
	firstSkipped := 0
	runner, err := chains.Open(ctx, p.chain.steps, chains.Options{
		Engine: host.Engine, Meters: host.Meters, Cores: host.Cores, Registries: host.Registries, Client: c, Topic: topic, OnError: p.chain.onError,
		Skipped: func(e *client.RecordError) {
			p.tally.skipped++
			firstSkipped = cmp.Or(firstSkipped, int(e.Offset)+1)
		},
	})
	if err != nil {
		return err
	}
	p.feed = &chains.Feed{Runner: runner, Emit: func(output *client.Record) error { return p.send(ctx, output, int(output.Offset)+1) }}
	p.body.beforeRead = func() error { return p.feed.Drain(ctx) }

	err = p.sendBody(ctx)
	err = cmp.Or(p.feed.Drain(ctx), err)
	p.tally.failAt(p.feed.FailedLine)
	if refusal, ok := errors.AsType[*client.RecordError](err); ok {
		err = wire.TransformFailed.Errorf("smartmodule %q failed on line %d: %s", refusal.Module, refusal.Offset+1, refusal.Reason)
	}
	if lost := runner.Close(ctx); lost != nil {
		p.tally.failAt(firstSkipped)
		return lost
	}
	return err
}

// take completes the record of a line, and passes it to the chain or else sends it.
func (p *production) take(ctx context.Context, record *client.Record, line int) error {
	recordio.Complete(record, p.body.readAt, p.headers)
	if p.feed != nil {
		return p.feed.Add(ctx, *record, line)
	}
	return p.send(ctx, record, line)
}

func (p *production) send(ctx context.Context, record *client.Record, line int) error {
	receipt, err := p.producer.Submit(ctx, *record)
	if err == nil {
		return p.tally.add(ctx, receipt, line)
	}
	if failure, ok := errors.AsType[*client.DeliveryError](err); ok {
		err = failure.Cause // its counts take in other requests
	}
	return fmt.Errorf("line %d: %w", line, err)
}
