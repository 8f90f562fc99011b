package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"time"
)

// postedAs streams all the orders in one request.
func postedAs(format string, encode encoding) move {
	return func(ctx context.Context, t *trip) (time.Duration, error) {
		body := t.orders.text(encode).reader()
		return t.timeIn(ctx, t.orders, func() error {
			return httpTopic{leatNode: t.node}.call(ctx, http.MethodPost, "?format="+format, body, io.Discard)
		})
	}
}

func gotRaw(ctx context.Context, t *trip) (time.Duration, error) {
	want := t.orders.expect(appendLine)
	return t.timeOut(ctx, t.orders, want, func() error {
		return httpTopic{leatNode: t.node}.call(ctx, http.MethodGet, "?format=raw", nil, want)
	})
}

func gotAsEvents(ctx context.Context, t *trip) (time.Duration, error) {
	want := t.orders.expect(appendLine)
	take := valuesOfJSONLines(want.line)
	events := &lineWriter{each: func(line []byte) error {
		if data, ok := bytes.CutPrefix(line, []byte("data: ")); ok {
			return take(data)
		}
		return nil
	}}
	query := fmt.Sprint("?from=beginning&count=", t.orders.count())
	return t.timeOut(ctx, t.orders, want, func() error {
		return httpTopic{leatNode: t.node, accept: "text/event-stream"}.call(ctx, http.MethodGet, query, nil, events)
	})
}

func writtenBy(c otherClient) move {
	return withClient(c, func(ctx context.Context, t *trip, b broker) (time.Duration, error) {
		return t.timeIn(ctx, t.orders, func() error { return t.orders.produce(ctx, b) })
	})
}

func readBy(c otherClient) move {
	return withClient(c, func(ctx context.Context, t *trip, b broker) (time.Duration, error) {
		want := t.orders.expect(appendLine)
		return t.timeOut(ctx, t.orders, want, func() error { return b.Consume(ctx, want.line) })
	})
}

func withClient(c otherClient, use func(context.Context, *trip, broker) (time.Duration, error)) move {
	return func(ctx context.Context, t *trip) (time.Duration, error) {
		b, err := c.connect(t.node)
		if err != nil {
			return 0, err
		}
		defer b.close()
		return use(ctx, t, b)
	}
}
