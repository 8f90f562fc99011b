package main

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"
)

const (
	// runBytesPerRequest gives about 32,000 requests to the default of -bytes.
	runBytesPerRequest = 128 << 10
	bareClient         = "net/http, with no broker"
)

func (l *lab) httpConnectors(s shape) []scenario {
	lines, requests := l.runBytes/8/int64(s.size), l.runBytes/runBytesPerRequest
	return []scenario{
		l.compare(s.name("connector/http-source"), lines, httpSource, bareClient, bareStream),
		l.compare(s.name("connector/http-sink"), requests, httpSink, bareClient, barePosts),
		l.targetDown("connector/http-sink", lines, httpTargetDown),
	}
}

// serveLines streams the orders, and then holds the response open.
func (t *trip) serveLines() *httptest.Server {
	lines := t.orders.text(appendLine)
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(w, lines.reader()) // or else the records are found missing
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	}))
}

func httpSource(ctx context.Context, t *trip) (time.Duration, error) {
	origin := t.serveLines()
	defer origin.Close()
	return t.timeSource(ctx, "http-source", "stream: true, endpoint: "+origin.URL)
}

func bareStream(_ context.Context, t *trip) (time.Duration, error) {
	origin, want := t.serveLines(), t.orders.expect(appendLine)
	defer origin.Close()
	return timed(func() error {
		response, err := origin.Client().Get(origin.URL)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		_, err = io.CopyN(&lineWriter{each: want.line}, response.Body, want.size())
		return err
	})
}

// takePosts checks each request's body against the orders. Its condition is met by the last.
func (t *trip) takePosts() (*httptest.Server, condition) {
	var mu sync.Mutex
	var wrong error
	want := t.orders.expect(appendLine)
	target := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		wrong = cmp.Or(wrong, err, want.line(body))
	}))
	return target, func() (bool, error) {
		mu.Lock()
		defer mu.Unlock()
		return want.matched == want.size(), wrong
	}
}

func httpSink(ctx context.Context, t *trip) (time.Duration, error) {
	target, tookAll := t.takePosts()
	defer target.Close()
	return t.timeSink(ctx, t.orders, "http-sink", "endpoint: "+target.URL, tookAll)
}

func barePosts(_ context.Context, t *trip) (time.Duration, error) {
	target, _ := t.takePosts()
	defer target.Close()
	return timed(func() error {
		return t.orders.each(func(order []byte) error {
			response, err := target.Client().Post(target.URL, "application/json", bytes.NewReader(order))
			if err != nil {
				return err
			}
			return response.Body.Close()
		})
	})
}

func httpTargetDown(ctx context.Context, t *trip) (float64, error) {
	target := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	defer target.Close()
	return t.peakOfSink(ctx, t.orders, "http-sink", "backoff-max: 100ms, endpoint: "+target.URL)
}
