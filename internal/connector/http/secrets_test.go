package http_test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/config"
)

func redirect(status int, to string) http.HandlerFunc { return answer(status, "", "Location", to) }

func TestARedirectTakesHeadersOnlyToTheSameServer(t *testing.T) {
	t.Parallel()
	other := serve(t, ok("there"))
	s, j := serve(t, redirect(301, "/moved"), redirect(302, other.URL)), source(t)
	j.start(strings.Replace(s.URL, "//", "//me:pw@", 1)+"?key=k", "headers: ['X-Key: k', 'Cookie: c', 'Accept: a/b']")
	j.wantValues("there")
	told := func(r request) string {
		return fmt.Sprint(r.Header["X-Key"], r.Header["Cookie"], r.Header["Authorization"], r.Header["Referer"], r.Header["Accept"])
	}
	wantSame(t, s.each(told)[1], "[k] [c] [Basic bWU6cHc=] [] [a/b]")
	wantSame(t, other.each(told), []string{"[] [] [] [] [a/b]"})
}

func TestRedirectsThatAreNotFollowed(t *testing.T) {
	t.Parallel()
	other := serve(t, ok(""))
	to := func(status int, location string) *server { return serve(t, redirect(status, location)) }
	for _, status := range []int{301, 302, 303} {
		s := to(status, "/login")
		wantFailures(t, sink(t, "a").start(s.URL), "would lose what the POST sends")
		wantSame(t, s.bodies()[:2], []string{"a", "a"})
	}
	wantFailures(t, sink(t, "a").start(to(307, other.URL).URL), "another server")
	wantFailures(t, source(t).start(to(307, other.URL).URL, "method: POST", "body: a"), "another server")
	wantFailures(t, source(t).start(to(302, "/").URL, "method: POST", "body: a"), "would lose")
	wantFailures(t, source(t).start(to(302, other.socketURL()).socketURL(), "websocket_config: {subscription_message: a}"), "another server")
	wantFailures(t, source(t).start(to(302, "/").URL), "more than 10 times")
	wantSame(t, len(other.requests()), 0)
}

func TestASinkFollowsARedirectThatKeepsItsRequest(t *testing.T) {
	t.Parallel()
	s := serve(t, redirect(308, "/new"), ok(""))
	sink(t, "a").start(s.URL).AwaitRecords(1)
	wantSame(t, s.each(func(r request) string { return r.Method + r.URL.Path + r.body }), []string{"POST/a", "POST/newa"})
}

func TestACAOfOnesOwn(t *testing.T) {
	t.Parallel()
	plain, dir := serve(t, ok("plain")), t.TempDir()
	serveTLS := func(handler http.HandlerFunc) *server {
		s := newServer(t, handler)
		s.EnableHTTP2 = true
		s.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
		s.StartTLS()
		return s
	}
	s := serveTLS(ok("secure"))
	if err := os.WriteFile(filepath.Join(dir, "ca.pem"), []byte(config.EncodeCertificates([]*x509.Certificate{s.Certificate()})), 0o600); err != nil {
		t.Fatal(err)
	}
	withFiles := func() *job { j := source(t); j.FilesDir = dir; return j }
	const ca = "ca_file: ca.pem"

	j := withFiles()
	j.start(s.URL, ca)
	j.wantValues("secure")
	j = withFiles()
	j.start(serveTLS(socket(say("wss"), listen)).socketURL(), ca)
	j.wantValues("wss")

	wantFailures(t, source(t).start(s.URL), "unknown authority.*ca_file")
	wantFailures(t, withFiles().start(serveTLS(redirect(307, plain.URL)).URL, ca), "from https to http")
	wantSame(t, len(plain.requests()), 0)
	wantMatch(t, withFiles().start(s.URL, "ca_file: ../ca.pem").Wait(), "outside the node's --files-dir")
}

func TestNoFailureShowsMoreOfAURLThanItsHost(t *testing.T) {
	t.Parallel()
	const rest = "/hooks/private1?k=private2"
	for _, handler := range []http.HandlerFunc{breakOff, answer(403, rest), redirect(307, "http://[::1"+rest), redirect(307, rest)} {
		s := serve(t, handler)
		for _, c := range []struct {
			job *job
			url string
		}{{source(t), s.URL}, {source(t), s.socketURL()}, {sink(t, "a"), s.URL}} {
			endpoint := strings.Replace(c.url, "//", "//me:private3@", 1) + rest
			settings := []string{"headers: ['X-Key: private4']"}
			if c.job.kind == "http-source" {
				settings = append(settings, "interval: 1ms")
			}
			run := c.job.start(endpoint, settings...)
			wantFailures(t, run, s.Listener.Addr().String())
			if shown := run.Status().LastError + run.Log(); run.Stop() != nil || strings.Contains(shown, "private") || strings.Contains(shown, "hooks") {
				t.Errorf("it showed %s", shown)
			}
		}
	}
}
