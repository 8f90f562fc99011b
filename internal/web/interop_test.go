//go:build interop

package web_test

import (
	"context"
	_ "embed"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/leatstream/leat/internal/browsertest"
	"github.com/leatstream/leat/internal/nodetest"
)

//go:embed testdata/attempts.js
var attempts string

const secret = `saw("script")`

var ways = []string{"events", "fetch", "form", "iframe", "img", "lines", "nocors", "opaque", "post", "script", "textform"}

// A tap keeps what passes through a port.
type tap struct {
	net.Listener
	mu   sync.Mutex
	text strings.Builder
}

func (t *tap) Accept() (net.Conn, error) {
	conn, err := t.Listener.Accept()
	return tapped{conn, t}, err
}

func (t *tap) note(p []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text.Write(p)
}

// take returns the attempts and the statuses since the last call.
func (t *tap) take() (attempts, statuses []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	defer t.text.Reset()
	find := func(pattern string) (found []string) {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(t.text.String(), -1) {
			found = append(found, match[1])
		}
		return slices.Compact(sorted(found))
	}
	return find(`attempt-([a-z]+)\S* HTTP`), find(`HTTP/1.1 (\d+)`)
}

type tapped struct {
	net.Conn
	tap *tap
}

func (c tapped) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.tap.note(p[:n])
	return n, err
}

func (c tapped) Write(p []byte) (int, error) {
	c.tap.note(p)
	return c.Conn.Write(p)
}

// unguarded gives anyone the secret, and elsewhere a blank page.
func unguarded(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Access-Control-Allow-Origin", "*")
	w.Header().Set("Access-Control-Allow-Headers", "*")
	switch {
	case r.URL.Path != records:
		fmt.Fprint(w, "<!doctype html><body>")
	case r.Header.Get("Accept") == "text/event-stream":
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "data: %s\n\n", secret)
	default:
		fmt.Fprint(w, secret)
	}
}

func serveUnguarded(t *testing.T) (url string, port *tap) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(unguarded))
	port = &tap{Listener: server.Listener}
	server.Listener = port
	server.Start()
	t.Cleanup(server.Close)
	return server.URL, port
}

type browser struct{ browsertest.Browser }

func openBrowser(t *testing.T, g nodetest.Guard) browser { return browser{browsertest.Open(t, g)} }

// run opens a page, and returns what a script resolves to there.
func (b browser) run(page, script string) []string {
	b.Visit(page)
	return browsertest.Evaluate[[]string](b.Browser, "%s", script)
}

func (b browser) attempt(page, base string) (seen []string) {
	return b.run(page, fmt.Sprintf("(%s)(%q)", attempts, base))
}

func TestInteropAPageFromAnotherOriginCanNeitherReadNorWrite(t *testing.T) {
	s := start(t, patient)
	var nodePort *tap
	s.rig.Stop()
	s.rig.Config.Listener = func(ctx context.Context, address string) (net.Listener, error) {
		port, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
		nodePort = &tap{Listener: port} // the HTTP port is opened last
		return nodePort, err
	}
	s.rig.Resume()
	s.rig.Produce(s.client, secret)
	node := "http://" + s.rig.Node.HTTPAddr()
	page, _ := serveUnguarded(t)
	control, controlPort := serveUnguarded(t)
	named := func(url string) string { return strings.Replace(url, "127.0.0.1", "other.test", 1) }
	b := openBrowser(t, s.Guard)

	for name, attempt := range map[string]func(target string) []string{
		"another port":   func(target string) []string { return b.attempt(page, target) },
		"another site":   func(target string) []string { return b.attempt(named(page), target) },
		"a rebound name": func(target string) []string { return b.attempt(named(target)+"/healthz", "") },
	} {
		t.Log(name)
		wantSame(t, attempt(control), []string{"events", "fetch", "script"})
		arrived, _ := controlPort.take()
		wantSame(t, arrived, ways)

		wantSame(t, attempt(node), nil)
		arrived, statuses := nodePort.take()
		wantSame(t, arrived, ways)
		wantSame(t, statuses, []string{"403"})
		wantSame(t, s.stored(), []string{secret})
	}

	// The node's own origin shows that the requests were sound, and that a record is no script even there.
	wantSame(t, b.attempt(node+"/healthz", ""), []string{"events", "fetch"})
	if stored := s.stored(); len(stored) != 6 {
		t.Errorf("the topic has %q", stored)
	}
}

func TestInteropAnEventSourceResumesByItself(t *testing.T) {
	s := start(t, patient)
	s.rig.Produce(s.client, "[1,2,3]", "[4]")
	wantSame(t, openBrowser(t, s.Guard).run(s.base+"/healthz", `new Promise((done) => {
		const values = [], events = new EventSource("`+records+`?from=beginning&count=2&smartmodule=array-map-json");
		events.onmessage = (event) => values.push(JSON.parse(event.data).value) === 4 && done(values);
	})`), nodetest.Numbers(1, 4))
}
