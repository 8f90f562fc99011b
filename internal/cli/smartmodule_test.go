package cli_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/transform/wasmtest"
)

const urlSecret = "hunter2"

// serveModules returns the address, with a password, of a web server on loopback.
func serveModules(t *testing.T) string {
	mux := http.NewServeMux()
	mux.HandleFunc("/keep.wasm", func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != urlSecret || r.FormValue("token") != urlSecret || r.Referer() != "" {
			w.WriteHeader(http.StatusForbidden)
		}
		_, _ = w.Write(wasmtest.KeepAll())
	})
	mux.Handle("/latest/", http.RedirectHandler("/keep.wasm?token="+urlSecret, http.StatusFound))
	mux.Handle("/circle", http.RedirectHandler("/circle?token="+urlSecret, http.StatusFound))
	mux.HandleFunc("/astray", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Location", "/%zz?"+r.URL.RawQuery)
		w.WriteHeader(http.StatusFound)
	})
	mux.HandleFunc("/page", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("<html>")) })
	mux.HandleFunc("/endless", func(w http.ResponseWriter, r *http.Request) {
		for chunk := make([]byte, 1<<20); r.Context().Err() == nil; {
			_, _ = w.Write(chunk)
		}
	})
	mux.HandleFunc("/stalled", func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return "http://me:" + urlSecret + "@" + server.Listener.Addr().String()
}

func TestDownloadingAModule(t *testing.T) {
	t.Parallel()
	s, site := newShellWithTopic(t), serveModules(t)
	watch := s.command("sm", "watch").start()
	watch.stderr.await("No smartmodules found")

	const query = "?token=" + urlSecret
	for _, c := range []struct {
		args   string
		status int
		says   string
	}{
		{site + "/keep.wasm" + query, 0, `"keep" has been created`},
		{site + "/keep.wasm" + query, 1, "pass --replace"},
		{site + "/latest/" + query, 2, "pass --name"},
		{site + "/latest/" + query + " --name acme/kept@1.0.0", 0, `"acme/kept@1.0.0" has been created`},
		{site + "/keep.wasm", 1, `cannot download http://127.0.0.1:\d+/keep.wasm: the server answered 403 Forbidden`},
		{site + "/circle" + query, 1, "redirects more than 10 times"},
		{site + "/astray" + query, 1, "Location header"},
		{site + "/page" + query, 1, "/page: not a SmartModule"},
		{site + "/endless" + query, 1, "limit for a module is 16 MiB"},
		{site + "/stalled" + query + " --timeout 200ms", 1, "did not finish in 200ms"},
		{"http://me:" + urlSecret + "@" + refusingAddress(t) + "/m.wasm" + query, 1, "refused"},
		{strings.Replace(site, "@", "/@", 1), 2, "not an http or https URL"},
		{strings.Replace(site, "http", "ftp", 1), 2, "not an http or https URL"},
		{"name " + site, 2, "one name or URL"},
	} {
		p := s.command(strings.Fields("sm download " + c.args)...).start()
		p.wantExit(c.status, c.says)
		if said := p.stdout.String() + p.stderr.String(); strings.Contains(said, urlSecret) {
			t.Errorf("the secret is in %q", said)
		}
	}

	s.produce("a\n")
	wantText(t, s.run("consume", "t", "-Bd", "--sm", "kept"), "a\n")
	watch.stdout.await(`acme/kept@1.0.0 .*\nkeep `)
	watch.signal(os.Interrupt)
	watch.wantExit(0)
}
