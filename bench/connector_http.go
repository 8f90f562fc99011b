package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/leatstream/leat/internal/load"
)

const (
	// runBytesPerRequest gives about 32,000 requests to the default of -bytes.
	runBytesPerRequest = 128 << 10
	bareClient         = "net/http, with no broker"
)

func (l *lab) httpConnectors(s shape) []scenario {
	stream := workloadOf(l.runBytes/8, s.size)
	requests := load.Workload{RecordSize: int(s.size), Count: max(l.runBytes/runBytesPerRequest, 1)}
	return []scenario{{
		rows:   []row{{name: s.name("connector/http-source"), unit: recordsPerSecond, baseline: bareClient}},
		trials: []trial{{leatColumn, l.withLeat(s, l.timeHTTPSource(stream))}, {baselineColumn, bareStream(stream)}},
	}, {
		rows:   []row{{name: s.name("connector/http-sink"), unit: recordsPerSecond, baseline: bareClient}},
		trials: []trial{{leatColumn, l.withLeat(s, l.timeHTTPSink(requests))}, {baselineColumn, barePosts(requests)}},
	}, {
		rows: []row{{name: "connector/http-sink/memory/target-down", unit: megabytes, baseline: "a tenth of the backlog"}},
		trials: []trial{
			{leatColumn, l.withLeat(s, l.httpTargetDown(stream))},
			{baselineColumn, l.withLeat(s, l.httpTargetDown(workloadOf(l.runBytes/80, s.size)))},
		},
		once: true,
	}}
}

type nodeFigure = func(ctx context.Context, dir string, node *leatNode) (float64, error)

// serveLines streams a workload, and then holds the response open. It tells when it began.
func serveLines(ctx context.Context, dir string, w load.Workload) (*httptest.Server, *load.Manifest, <-chan time.Time, error) {
	file, began := inputFile{dir, appendLine}, make(chan time.Time, 1)
	manifest, _, err := load.Produce(ctx, file, w)
	if err != nil {
		return nil, nil, nil, err
	}
	var once sync.Once
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		once.Do(func() { began <- time.Now() })
		if lines, err := os.Open(file.path()); err == nil { // or else the records are found missing
			defer lines.Close()
			_, _ = io.Copy(w, lines)
		}
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})), manifest, began, nil
}

func (l *lab) timeHTTPSource(w load.Workload) nodeFigure {
	return func(ctx context.Context, dir string, node *leatNode) (float64, error) {
		origin, manifest, began, err := serveLines(ctx, dir, w)
		if err != nil {
			return 0, err
		}
		defer origin.Close()
		if err := l.prepareToWrite(manifest.Bytes()); err != nil {
			return 0, err
		}
		source, err := node.startConnector(ctx, dir, "http-source", "stream: true, endpoint: "+origin.URL)
		if err != nil {
			return 0, err
		}
		defer source.kill()
		if err := source.awaitRecords(ctx, node, manifest.Count()); err != nil {
			return 0, err
		}
		rate := float64(manifest.Count()) / time.Since(<-began).Seconds()
		_, err = load.Consume(ctx, node, manifest)
		return rate, err
	}
}

func bareStream(w load.Workload) trialFunc {
	return func(ctx context.Context, dir string) ([]float64, error) {
		origin, manifest, began, err := serveLines(ctx, dir, w)
		if err != nil {
			return nil, err
		}
		defer origin.Close()
		response, err := origin.Client().Get(origin.URL)
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		lines, count := bufio.NewScanner(response.Body), int64(0)
		lines.Buffer(make([]byte, 64<<10), 0)
		for count < manifest.Count() && lines.Scan() {
			count++
		}
		return []float64{float64(count) / time.Since(<-began).Seconds()}, lines.Err()
	}
}

// takePosts gives each body to check. After so many it tells their rate, from the first on.
func takePosts(count int64, check func(body []byte)) (*httptest.Server, <-chan float64) {
	var mu sync.Mutex
	var began time.Time
	rate, left := make(chan float64, 1), count
	return httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if left == count {
			began = time.Now()
		}
		body, _ := io.ReadAll(r.Body) // a short one fails the check
		check(body)
		if left--; left == 0 {
			rate <- float64(count) / time.Since(began).Seconds()
		}
	})), rate
}

func (l *lab) timeHTTPSink(w load.Workload) nodeFigure {
	return func(ctx context.Context, dir string, node *leatNode) (float64, error) {
		manifest, _, err := l.produce(ctx, node, w)
		if err != nil {
			return 0, err
		}
		checker := manifest.Checker()
		var wrong error
		target, rate := takePosts(manifest.Count(), func(body []byte) { wrong = cmp.Or(wrong, checker.Check(body)) })
		defer target.Close()
		sink, err := node.startConnector(ctx, dir, "http-sink", "endpoint: "+target.URL)
		if err != nil {
			return 0, err
		}
		defer sink.kill()
		select {
		case figure := <-rate:
			return figure, wrong
		case <-sink.exited:
			return 0, fmt.Errorf("the sink ended: %s", sink.cmd.ProcessState)
		}
	}
}

func barePosts(w load.Workload) trialFunc {
	return func(context.Context, string) ([]float64, error) {
		target, rate := takePosts(w.Count, func([]byte) {})
		defer target.Close()
		body := strings.Repeat("x", w.RecordSize)
		for range w.Count {
			response, err := target.Client().Post(target.URL, "text/plain", strings.NewReader(body))
			if err != nil {
				return nil, err
			}
			response.Body.Close()
		}
		return []float64{<-rate}, nil
	}
}

func (l *lab) httpTargetDown(backlog load.Workload) nodeFigure {
	return func(ctx context.Context, dir string, node *leatNode) (float64, error) {
		if _, _, err := l.produce(ctx, node, backlog); err != nil {
			return 0, err
		}
		target := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
		defer target.Close()
		sink, err := node.startConnector(ctx, dir, "http-sink", "backoff-max: 100ms, endpoint: "+target.URL)
		if err != nil {
			return 0, err
		}
		defer sink.kill()
		if err := pause(ctx, l.duration); err != nil {
			return 0, err
		}
		return sink.residentMB(residentPeak)
	}
}
