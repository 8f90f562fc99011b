// Package web is the HTTP API for producing and consuming. openapi.yaml describes it.
package web

import (
	_ "embed"
	"net/http"
	"time"

	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/service"
	"github.com/leatstream/leat/internal/wire"
)

//go:embed openapi.yaml
var openAPI []byte

const (
	typeJSON      = "application/json"
	typeJSONLines = "application/x-ndjson"
	typeEvents    = "text/event-stream"
	typeBytes     = "application/octet-stream"
)

// Timing is how patient the API is with its callers.
type Timing struct {
	// KeepAlive is how often an open stream shows that it is alive.
	KeepAlive time.Duration
	// Stall is how long a reader may take over one piece of a response.
	Stall time.Duration
	// Absence is how long a member of a group is kept between its requests.
	Absence time.Duration
}

// Serve adds the API to a node.
func Serve(host *service.Host) error {
	return Timing{KeepAlive: 15 * time.Second, Stall: 30 * time.Second, Absence: 30 * time.Second}.Serve(host)
}

// Serve adds the API to a node, with this timing.
func (t Timing) Serve(host *service.Host) error {
	a := &api{Host: host, Timing: t, members: members{byID: map[string]*member{}}}
	host.Handle("GET /openapi.yaml", handler(describe))
	host.Handle("POST /topics/{topic}/records", needs(auth.Write, a.produce))
	host.Handle("GET /topics/{topic}/records", needs(auth.Read, a.consume))
	host.Handle("POST /topics/{topic}/consumers/{consumer}", needs(auth.Read, a.moveConsumer))
	host.Handle("POST /topics/{topic}/groups/{group}/records", needs(auth.Read, a.poll))
	return nil
}

type api struct {
	*service.Host
	Timing
	members members
}

// A handler returns an error only if it has sent nothing.
type handler func(http.ResponseWriter, *http.Request) error

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; sandbox")
	if err := h(w, r); err != nil {
		service.WriteError(w, err)
	}
}

// needs refuses a caller without a right to the route's topic, before any work is done.
func needs(action auth.Action, next handler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		if err := auth.Authorize(r.Context(), action, r.PathValue("topic")); err != nil {
			return err
		}
		return next(w, r)
	}
}

func describe(w http.ResponseWriter, r *http.Request) error {
	if _, err := (params{}).read(r); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/yaml")
	_, _ = w.Write(openAPI) // the caller may have gone
	return nil
}

// refuseBody is for a POST, so that what was sent with `curl -d` is not passed over.
func refuseBody(r *http.Request) error {
	if n, _ := r.Body.Read(make([]byte, 1)); n > 0 {
		return wire.Invalid.Errorf("this request takes no body; put its parameters in the URL")
	}
	return nil
}
