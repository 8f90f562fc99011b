package agent_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/coder/websocket"
	"go.uber.org/goleak"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/agent"
	"github.com/leatstream/leat/internal/agent/deploy"
	"github.com/leatstream/leat/internal/agent/spec"
	"github.com/leatstream/leat/internal/node"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/service"
	"github.com/leatstream/leat/internal/testcluster"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/storage/simdisk"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const unitType = `
name: unit
node: /unit/:id
lanes:
  publish: {type: command, topic: unit-events}
  shoppingCart: {type: map}
  level: {type: value}
`

const cityType = `
name: city
node: /city
lanes:
  cart: {type: map, from: {node: /unit/0, lane: shoppingCart}}
  carts: {type: join, from: {node: /unit/:id, lane: shoppingCart}}
  levels: {type: join, from: {node: /unit/:id, lane: level}}
  total: {type: value, from: {lane: levels}, reduce: sum}
`

// These stand for the headers of envelopes, in what a peer sends and wants.
var headers = strings.NewReplacer(
	"(level)", `(node:"/unit/0",lane:level)`, "(cart)", `(node:"/unit/0",lane:shoppingCart)`,
	"(publish)", `(node:"/unit/0",lane:publish)`, "(total)", `(node:"/city",lane:total)`,
)

// A plan says what a site is like. The zero one is a lone, open node.
type plan struct {
	roles  [][]leatv1.Role
	secure bool
	limits func(*agent.Limits)
	config func(*node.Config)
}

// A site is a cluster that has the types unit and city. Its nodes count from 1.
type site struct {
	nodetest.Guard
	*testcluster.Cluster
	t      testing.TB
	client *client.Client
	admin  *client.Admin
	web    *http.Client
	log    lockedText
}

type lockedText struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *lockedText) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *lockedText) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func (p plan) start(t testing.TB) *site {
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	s, root, limits := &site{Guard: nodetest.NewGuard(t, nodetest.Patience), t: t}, t.TempDir(), agent.DefaultLimits()
	if p.roles == nil {
		p.roles = testcluster.DefaultRoles(1)
	}
	if p.limits != nil {
		p.limits(&limits)
	}
	var err error
	s.Cluster, err = testcluster.New(s.Ctx, p.roles)
	s.Must(err)
	t.Cleanup(func() {
		if s.Must(s.Close()); t.Failed() {
			t.Log(s.log.String())
		}
	})
	if p.secure {
		s.Must(s.Secure(filepath.Join(root, "credentials")))
	}
	for i, m := range s.Members {
		m.Config.DataDir, m.Config.FS = filepath.Join(root, strconv.Itoa(i)), simdisk.New(uint64(i))
		m.Config.Logger, m.Config.Services = slog.New(slog.NewTextHandler(&s.log, nil)).With("at", i+1), []service.Service{limits.Serve}
		if p.config != nil {
			p.config(&m.Config)
		}
	}
	s.Must(errors.Join(s.Start(s.Ctx, s.Members...), s.AwaitHealthy(s.Ctx)))
	s.client, err = s.Connect(s.Ctx)
	s.Must(err)
	s.admin, s.web = s.client.Admin(), &http.Client{Transport: &http.Transport{TLSClientConfig: s.Roots, DialContext: dialNarrowly}}
	t.Cleanup(func() { s.web.CloseIdleConnections(); s.Must(s.client.Close()) })
	s.create(unitType + "---" + cityType)
	return s
}

// dialNarrowly is outside the cluster's splits, and leaves the kernel little room to hide a slow reader.
func dialNarrowly(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return conn, conn.(*net.TCPConn).SetReadBuffer(128 << 10)
}

func (s *site) create(file string) {
	s.t.Helper()
	types, err := spec.Parse([]byte(file))
	s.Must(err)
	s.Must(deploy.Create(s.Ctx, s.admin, types))
}

func (s *site) token(name string, rights client.Rights) string {
	token, err := s.admin.CreateToken(s.Ctx, name, rights)
	s.Must(err)
	return token
}

func (s *site) produce(topic string, records ...client.Record) {
	s.t.Helper()
	producer, err := s.client.Producer(s.Ctx, topic)
	s.Must(err)
	for _, record := range records {
		s.Must(producer.Send(s.Ctx, record))
	}
	s.Must(producer.Close(s.Ctx))
}

func (s *site) stored(topic string) (records []client.Record) {
	consumer, err := s.client.Consumer(s.Ctx, topic, client.FromBeginning(), client.StopAtEnd())
	s.Must(err)
	defer consumer.Close()
	for record, err := range consumer.Records(s.Ctx) {
		s.Must(err)
		records = append(records, record)
	}
	return records
}

func (s *site) url(at int, target string) string {
	scheme := "http://"
	if s.Roots != nil {
		scheme = "https://"
	}
	return scheme + s.Members[at-1].Node().HTTPAddr() + target
}

func headerOf(lines []string) http.Header {
	header := http.Header{}
	for _, line := range lines {
		name, value, _ := strings.Cut(line, ": ")
		header.Add(name, value)
	}
	return header
}

// request takes headers that are written "Name: value".
func (s *site) request(at int, method, target string, header ...string) (status int, _ http.Header, body string) {
	s.t.Helper()
	r, err := http.NewRequestWithContext(s.Ctx, method, s.url(at, target), nil)
	s.Must(err)
	r.Header = headerOf(header)
	response, err := s.web.Do(r)
	s.Must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	s.Must(err)
	return response.StatusCode, response.Header, strings.TrimSpace(string(text))
}

// wantGet wants the whole body of a 200, and a part of any other.
func (s *site) wantGet(at int, target string, status int, body string, header ...string) {
	s.t.Helper()
	gotStatus, _, got := s.request(at, http.MethodGet, target, header...)
	if gotStatus != status || !strings.Contains(got, body) || status == http.StatusOK && got != body {
		s.t.Fatalf("GET %s: got %d %.300s, want %d %.300s", target, gotStatus, got, status, body)
	}
}

func (s *site) awaitMetric(at int, series string, want int) {
	s.t.Helper()
	line := regexp.MustCompile(fmt.Sprintf(`(?m)^%s %d$`, regexp.QuoteMeta(series), want))
	s.Until(line.String(), func() bool {
		_, _, text := s.request(at, http.MethodGet, "/metrics", "Authorization: Bearer "+s.AdminToken)
		return line.MatchString(text)
	})
}

// A peer is a client of WARP.
type peer struct {
	site *site
	*websocket.Conn
}

func (s *site) tryDial(at int, target string, header ...string) (p peer, status int) {
	s.t.Helper()
	conn, response, err := websocket.Dial(s.Ctx, s.url(at, target), &websocket.DialOptions{HTTPClient: s.web, HTTPHeader: headerOf(header)}) //nolint:bodyclose // Dial does
	if response == nil {
		s.t.Fatal(err)
		return peer{}, 0
	}
	if err == nil {
		conn.SetReadLimit(-1)
		s.t.Cleanup(func() { _ = conn.CloseNow() })
	}
	return peer{s, conn}, response.StatusCode
}

func (s *site) dial(at int, token ...string) peer {
	s.t.Helper()
	p, status := s.tryDial(at, "/?token="+strings.Join(token, ""))
	if status != http.StatusSwitchingProtocols {
		s.t.Fatalf("the upgrade got %d", status)
	}
	return p
}

func (p peer) send(messages ...string) peer {
	p.site.t.Helper()
	for _, message := range messages {
		p.site.Must(p.Write(p.site.Ctx, websocket.MessageText, []byte(headers.Replace(message))))
	}
	return p
}

func (p peer) next() string {
	p.site.t.Helper()
	_, message, err := p.Read(p.site.Ctx)
	p.site.Must(err)
	return string(message)
}

func (p peer) want(messages ...string) peer {
	p.site.t.Helper()
	for _, want := range messages {
		if got := p.next(); got != headers.Replace(want) {
			p.site.t.Fatalf("got %.300s, want %.300s", got, headers.Replace(want))
		}
	}
	return p
}

// confirm returns once the peer's commands are stored, and shows that nothing else was waiting for it.
func (p peer) confirm() peer {
	p.site.t.Helper()
	return p.send("@sync(node:none,lane:none)").want("@unlinked(node:none,lane:none)@nodeNotFound")
}

// wantClosed passes over any messages.
func (p peer) wantClosed(code websocket.StatusCode, reason string) {
	p.site.t.Helper()
	var err error
	for err == nil {
		_, _, err = p.Read(p.site.Ctx)
	}
	if closed, _ := errors.AsType[websocket.CloseError](err); closed.Code != code || !strings.Contains(closed.Reason, reason) {
		p.site.t.Fatalf("got %v, want %v with %q", err, code, reason)
	}
}
