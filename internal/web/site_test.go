package web_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"
	"go.uber.org/goleak"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/agent"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/profiling"
	"github.com/leatstream/leat/internal/service"
	"github.com/leatstream/leat/internal/web"
	"github.com/leatstream/leat/internal/web/registry"
)

const (
	records  = "/topics/t/records"
	asLines  = "Content-Type: application/x-ndjson"
	asEvents = "Accept: text/event-stream"
)

var patient = web.Timing{KeepAlive: time.Minute, Stall: time.Minute, Absence: time.Minute}

func TestMain(m *testing.M) {
	openapi3filter.RegisterBodyDecoder("application/x-ndjson", decodeSequence(""))
	openapi3filter.RegisterBodyDecoder("text/event-stream", decodeSequence("data: "))
	goleak.VerifyTestMain(m)
}

// decodeSequence reads the JSON of the lines that have a prefix.
func decodeSequence(prefix string) openapi3filter.BodyDecoder {
	return func(body io.Reader, _ http.Header, _ *openapi3.SchemaRef, _ openapi3filter.EncodingFn) (any, error) {
		text, err := io.ReadAll(body)
		items := []any{}
		for line := range bytes.Lines(text) {
			if data, ok := bytes.CutPrefix(line, []byte(prefix)); ok {
				items = append(items, nil)
				err = errors.Join(err, json.Unmarshal(data, &items[len(items)-1]))
			}
		}
		return items, err
	}
}

var specification = sync.OnceValues(func() (*openapi3.T, error) { return openapi3.NewLoader().LoadFromFile("openapi.yaml") })

var router = sync.OnceValues(func() (routers.Router, error) {
	document, err := specification()
	if err != nil {
		return nil, err
	}
	anywhere := *document
	anywhere.Servers = nil
	return legacy.NewRouter(&anywhere) // which validates the file
})

// A caller makes requests of a node, and checks each exchange against the OpenAPI file.
type caller struct {
	nodetest.Guard
	t         testing.TB
	base      string
	headers   []string // of every request
	transport *http.Transport
}

func newCaller(t testing.TB, g nodetest.Guard, base string) *caller {
	c := &caller{Guard: g, t: t, base: base, transport: &http.Transport{ForceAttemptHTTP2: true}}
	t.Cleanup(c.transport.CloseIdleConnections)
	return c
}

// A site is one open node that has the topic t.
type site struct {
	*caller
	rig    *nodetest.Rig
	client *client.Client
}

func start(t testing.TB, timing web.Timing, options ...client.TopicOption) *site {
	r := nodetest.Start(t, func(r *nodetest.Rig) {
		r.Config.Services = []service.Service{timing.Serve, registry.Serve, profiling.Serve, agent.Serve}
	})
	return &site{newCaller(t, r.Guard, "http://"+r.Node.HTTPAddr()), r, r.CreateTopic(options...)}
}

// stored returns the topic's values.
func (s *site) stored() []string {
	values, err := s.rig.Read(s.client)
	s.Must(err)
	return values
}

// open sends a request, whose headers are written "Name: value".
func (c *caller) open(method, target string, body io.Reader, headers ...string) *http.Response {
	c.t.Helper()
	request, err := http.NewRequestWithContext(c.Ctx, method, c.base+target, body)
	c.Must(err)
	for _, header := range slices.Concat(c.headers, headers) {
		name, value, _ := strings.Cut(header, ": ")
		if request.Header.Add(name, value); name == "Host" {
			request.Host = value
		}
	}
	response, err := c.transport.RoundTrip(request)
	c.Must(err)
	c.t.Cleanup(func() { _ = response.Body.Close() })
	return response
}

// follow returns a response's body as it comes.
func (c *caller) follow(target string, headers ...string) *bufio.Reader {
	c.t.Helper()
	response := c.open(http.MethodGet, target, nil, headers...) //nolint:bodyclose // the test's end does
	if response.StatusCode != http.StatusOK {
		c.t.Fatalf("%s got %s", target, response.Status)
	}
	return bufio.NewReader(response.Body)
}

func (c *caller) nextLine(body *bufio.Reader) string {
	c.t.Helper()
	line, err := body.ReadString('\n')
	c.Must(err)
	return line
}

func (c *caller) get(target string, headers ...string) reply {
	c.t.Helper()
	return c.do(http.MethodGet, target, nil, headers...)
}

func (c *caller) post(target, body string, headers ...string) reply {
	c.t.Helper()
	return c.do(http.MethodPost, target, strings.NewReader(body), headers...)
}

func (c *caller) do(method, target string, body io.Reader, headers ...string) reply {
	c.t.Helper()
	response := c.open(method, target, body, headers...)
	defer response.Body.Close()
	return c.read(response)
}

func (c *caller) read(response *http.Response) reply {
	c.t.Helper()
	text, broken := io.ReadAll(response.Body)
	routes, err := router()
	c.Must(err)
	route, pathParams, err := routes.FindRoute(response.Request)
	c.Must(err)
	// A body to produce is any bytes.
	options := &openapi3filter.Options{
		IncludeResponseStatus: true, ExcludeRequestBody: true, SkipSettingDefaults: true, AuthenticationFunc: openapi3filter.NoopAuthenticationFunc,
	}
	sent := response.Request.Clone(c.Ctx)
	sent.Body = nil
	request := &openapi3filter.RequestValidationInput{Request: sent, PathParams: pathParams, Route: route, Options: options}
	if response.StatusCode < http.StatusBadRequest {
		c.Must(openapi3filter.ValidateRequest(c.Ctx, request))
	}
	c.Must(openapi3filter.ValidateResponse(c.Ctx, &openapi3filter.ResponseValidationInput{
		RequestValidationInput: request, Status: response.StatusCode, Header: response.Header, Body: io.NopCloser(bytes.NewReader(text)), Options: options,
	}))
	if response.Header.Get("X-Content-Type-Options") != "nosniff" {
		c.t.Errorf("%s may be sniffed", response.Request.URL)
	}
	return reply{c.t, response.Request.URL.RequestURI(), response.StatusCode, response.Header, string(text), broken}
}

type reply struct {
	t      testing.TB
	target string
	status int
	header http.Header
	body   string
	broken error
}

// want checks that the reply is whole, and has a status and each of the phrases.
func (r reply) want(status int, phrases ...string) reply {
	r.t.Helper()
	if r.status != status || r.broken != nil || slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(r.body, phrase) }) {
		r.t.Fatalf("%.200s got %d %.500s (%v), want %d with %q", r.target, r.status, r.body, r.broken, status, phrases)
	}
	return r
}

// An item is a record of a response. An event's ID is its position.
type item struct {
	Partition       int
	Offset          int64
	Value, Position string
}

func (r reply) items() (items []item) {
	r.t.Helper()
	id := ""
	for line := range strings.Lines(r.want(http.StatusOK).body) {
		if text, isID := strings.CutPrefix(line, "id: "); isID || line == "\n" {
			id = strings.TrimSpace(text)
			continue
		}
		next := item{Position: id}
		if err := json.Unmarshal([]byte(strings.TrimPrefix(line, "data: ")), &next); err != nil {
			r.t.Fatal(err)
		}
		items = append(items, next)
	}
	return items
}

func valuesOf(items []item) (values []string) {
	for _, item := range items {
		values = append(values, item.Value)
	}
	return values
}

func (r reply) wantValues(want ...string) []item {
	r.t.Helper()
	items := r.items()
	wantSame(r.t, valuesOf(items), want)
	return items
}

func wantSame(t testing.TB, got, want []string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got %d values %.40q, want %d: %.40q", len(got), got[:min(len(got), 20)], len(want), want[:min(len(want), 20)])
	}
}

func sorted(values []string) []string { return slices.Sorted(slices.Values(values)) }

func lines(values []string) string { return strings.Join(values, "\n") + "\n" }
