package node

import (
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/leatstream/leat/internal/wire"
)

// refuseOtherSites keeps web pages from using a visitor's browser to reach the node. A
// page gives itself away by its Origin; by Sec-Fetch-Site, where a GET has no Origin; or,
// if it has pointed its own name at this machine, by the Host.
func refuseOtherSites(next *routes, loopbackOnly bool, allowed []string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// These are for the addresses to which a browser sends no Sec-Fetch-Site.
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		w.Header().Set("X-Frame-Options", "DENY")
		switch {
		case loopbackOnly && !namesLoopback(r.Host):
			next.writeError(w, r, wire.Denied.Errorf("this node answers only to localhost"))
		case !hasForeignOrigin(r) && (!isFromForeignPage(r) || opensDashboard(r)):
			next.ServeHTTP(w, r)
		case !next.isShared(intended(r)):
			next.writeError(w, r, wire.Denied.Errorf("this node does not answer pages from other origins"))
		case len(r.Header["Origin"]) != 1 || !slices.Contains(allowed, r.Header.Get("Origin")):
			next.writeError(w, r, wire.Denied.Errorf("this node does not answer pages from other origins, unless --allow-origin names them"))
		default:
			answerOtherSite(next, w, r)
		}
	})
}

// intended is the request that a preflight asks about, or else r itself.
func intended(r *http.Request) *http.Request {
	if r.Method != http.MethodOptions {
		return r
	}
	later := *r
	later.Method = r.Header.Get("Access-Control-Request-Method")
	return &later
}

// answerOtherSite lets a page show a token of its own, but not use the browser's passwords.
func answerOtherSite(next http.Handler, w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Access-Control-Allow-Origin", r.Header.Get("Origin"))
	w.Header().Set("Vary", "Origin")
	if r.Method != http.MethodOptions {
		next.ServeHTTP(w, r)
		return
	}
	w.Header().Set("Access-Control-Allow-Headers", "Authorization")
	w.Header().Set("Access-Control-Max-Age", "600")
	w.WriteHeader(http.StatusNoContent)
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

// isFromForeignPage counts "same-site" too, as that is any other port of localhost.
func isFromForeignPage(r *http.Request) bool {
	site := r.Header.Get("Sec-Fetch-Site")
	return site != "" && site != "none" && site != "same-origin"
}

// opensDashboard reports whether a visitor has followed a link to the front page, which
// holds no data and which the linking page cannot read.
func opensDashboard(r *http.Request) bool {
	return r.Method == http.MethodGet && r.URL.Path == "/" && r.Header.Get("Sec-Fetch-Dest") == "document"
}
