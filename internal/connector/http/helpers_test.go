package http_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/connector/connectortest"
	"github.com/leatstream/leat/leattest"
)

var (
	cluster *client.Client
	topics  atomic.Int64
)

func TestMain(m *testing.M) {
	c, err := leattest.New(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	cluster = c.Client()
	m.Run()
}

// A job is a connector with a topic of its own.
type job struct {
	connectortest.Options
	t           *testing.T
	kind, topic string
	// meta is more lines for that section.
	meta string
}

func newJob(t *testing.T, kind string) *job {
	return &job{t: t, kind: kind, topic: fmt.Sprint("topic-", topics.Add(1))}
}

func source(t *testing.T) *job { return newJob(t, "http-source") }

func sink(t *testing.T, values ...string) *job {
	j := newJob(t, "http-sink")
	connectortest.Produce(t, cluster, j.topic, values...)
	return j
}

func (j *job) config(endpoint string, settings ...string) string {
	settings = append([]string{"endpoint: " + endpoint, "backoff_min: 1ms"}, settings...)
	return fmt.Sprintf("meta:\n  name: %s\n  type: %s\n  version: 0.1.0\n  topic: %[1]s\n  %[3]s\nhttp:\n  %s\n", j.topic, j.kind, j.meta, strings.Join(settings, "\n  "))
}

func (j *job) start(endpoint string, settings ...string) *connectortest.Run {
	j.t.Helper()
	return j.Start(j.t, cluster, j.config(endpoint, settings...))
}

// wantValues is for the first records of the topic.
func (j *job) wantValues(want ...string) {
	j.t.Helper()
	wantSame(j.t, connectortest.Values(j.t, cluster, j.topic, len(want)), want)
}

func wantSame[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got)\n%s", diff)
	}
}

func wantMatch(t *testing.T, got any, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(fmt.Sprint(got)) {
		t.Fatalf("got %q, want a match for %q", fmt.Sprint(got), pattern)
	}
}

// wantFailures waits until a connector has tried twice, and has moved nothing.
func wantFailures(t *testing.T, run *connectortest.Run, pattern string) {
	t.Helper()
	status := run.Await(func(s connectortest.Status) bool { return s.Failures >= 2 })
	wantMatch(t, run.Log(), pattern)
	wantSame(t, status.Records+status.Skipped, 0)
}

// A server notes its requests, and gives each to the next of its handlers. The last has all the rest.
type server struct {
	*httptest.Server
	mu   sync.Mutex
	seen []request
}

type request struct {
	*http.Request
	body string
}

func newServer(t *testing.T, handlers ...http.HandlerFunc) *server {
	s := new(server)
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a short one fails the test that looks at it
		r.Body = io.NopCloser(strings.NewReader(string(body)))
		s.mu.Lock()
		handler := handlers[min(len(s.seen), len(handlers)-1)]
		s.seen = append(s.seen, request{r, string(body)})
		s.mu.Unlock()
		handler(w, r)
	}))
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	t.Cleanup(s.Close)
	return s
}

func serve(t *testing.T, handlers ...http.HandlerFunc) *server {
	s := newServer(t, handlers...)
	s.Start()
	return s
}

func (s *server) requests() []request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.seen)
}

func (s *server) each(part func(request) string) (parts []string) {
	for _, r := range s.requests() {
		parts = append(parts, part(r))
	}
	return parts
}

func (s *server) bodies() []string { return s.each(func(r request) string { return r.body }) }

func (s *server) headers(name string) []string {
	return s.each(func(r request) string { return r.Header.Get(name) })
}

// answer takes headers as names and values in turn.
func answer(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for header := range slices.Chunk(headers, 2) {
			w.Header().Add(header[0], header[1])
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func ok(body string, headers ...string) http.HandlerFunc { return answer(200, body, headers...) }

func events(body string) http.HandlerFunc {
	return ok(body, "Content-Type", "text/event-stream; charset=utf-8")
}

// then sends what the first handler wrote, and goes on with the second.
func then(first, second http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		first(w, r)
		w.(http.Flusher).Flush()
		second(w, r)
	}
}

func hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
func breakOff(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
