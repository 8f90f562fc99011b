package http

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

const maxRedirects = 10

// redirects says which of them to follow.
type redirects struct {
	// private has the headers that are for the endpoint's own server.
	private http.Header
	// delivers is set where the request matters, and not the answer: it must arrive as it was made.
	delivers bool
	// confides is set where more than headers would be told to whoever answers.
	confides bool
}

func (r redirects) check(next *http.Request, via []*http.Request) error {
	first, status := via[0], next.Response.StatusCode
	repeats := status == http.StatusTemporaryRedirect || status == http.StatusPermanentRedirect
	loses := next.Method != first.Method || first.ContentLength > 0
	away := func(hop *http.Request) bool { return !sameServer(first.URL, hop.URL) }
	left := away(next) || slices.ContainsFunc(via, away)
	switch {
	case len(via) > maxRedirects:
		return fmt.Errorf("it redirects more than %d times", maxRedirects)
	case next.URL.Scheme != "https" && next.URL.Scheme != "http":
		return errors.New("it redirects to something other than HTTP")
	case next.URL.Scheme == "http" && via[len(via)-1].URL.Scheme == "https":
		return errors.New("it redirects from https to http, which is not safe to follow")
	case !repeats && (r.delivers || loses && status != http.StatusSeeOther):
		return fmt.Errorf("it redirects with %s, which would lose what the %s sends; set endpoint to where it leads", statusLine(status), first.Method)
	case left && (r.delivers || r.confides || next.ContentLength > 0):
		return fmt.Errorf("it redirects to another server, %s; set endpoint to that one if you trust it", next.URL.Host)
	}
	next.Header.Del("Referer") // it has the last URL's query
	if left {
		next.Host = ""
		for name := range r.private {
			if name != "Accept" && name != "User-Agent" {
				next.Header.Del(name)
			}
		}
	}
	return nil
}

// sameServer allows for the usual move from http to https.
func sameServer(from, to *url.URL) bool {
	port := func(u *url.URL) string {
		if u.Scheme == "https" {
			return cmp.Or(u.Port(), "443")
		}
		return cmp.Or(u.Port(), "80")
	}
	secured := to.Scheme == "https" && port(from) == "80" && port(to) == "443"
	return strings.EqualFold(from.Hostname(), to.Hostname()) && (port(from) == port(to) || secured)
}
