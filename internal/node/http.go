package node

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"
)

func (n *Node) serveHTTP(port net.Listener) {
	routes := &n.routes
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !n.ready.Load() {
			http.Error(w, "not ready", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	server := &http.Server{
		Handler:           refuseOtherSites(routes, !n.cfg.Insecure && n.credentials == nil),
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(n.cfg.Logger.Handler(), slog.LevelWarn),
	}

	if n.tls.http != nil {
		port = tls.NewListener(port, n.tls.http)
	}

	var serving sync.WaitGroup
	serving.Go(func() {
		if err := server.Serve(port); !errors.Is(err, http.ErrServerClosed) {
			n.cfg.Logger.Error("the HTTP port has failed", "error", err)
		}
	})
	n.onClose(func() error {
		defer serving.Wait()
		return server.Close()
	})
}

// refuseOtherSites keeps web pages from using a visitor's browser to reach the
// node. A page gives itself away by its Origin or, if it has pointed its own
// name at this machine, by the Host.
func refuseOtherSites(next http.Handler, loopbackOnly bool) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case loopbackOnly && !namesLoopback(r.Host):
			http.Error(w, "this node answers only to localhost", http.StatusForbidden)
		case hasForeignOrigin(r):
			http.Error(w, "this node does not answer pages from other origins", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func namesLoopback(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

func hasForeignOrigin(r *http.Request) bool {
	for _, origin := range r.Header.Values("Origin") {
		if parsed, err := url.Parse(origin); err != nil || !strings.EqualFold(parsed.Host, r.Host) {
			return true
		}
	}
	return false
}
