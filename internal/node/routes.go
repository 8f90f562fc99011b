package node

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/leatstream/leat/internal/limit"
	"github.com/leatstream/leat/internal/service"
	"github.com/leatstream/leat/internal/wire"
)

// partingTime is how long a handler has to tell its caller why it has been ended.
const partingTime = time.Second

const socketPattern = "GET /"

// routes are those of the HTTP port. None can be added but behind admit.
type routes struct {
	admit    func(ctx context.Context, operation, token string) (context.Context, func(), error)
	observer *observer
	guard    *limit.Guard
	// The socket has a mux of its own, which leaves "/" free for plain requests.
	plain, socket http.ServeMux
	patterns      []string
	shared        []string                                    // the patterns that are open to allowed origins
	wordings      map[string]func(http.ResponseWriter, error) // by a path's first segment
}

func (rs *routes) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	rs.observer.Route(http.HandlerFunc(rs.dispatch), w, r)
}

func (rs *routes) dispatch(w http.ResponseWriter, r *http.Request) {
	mux := rs.muxFor(r)
	if write := rs.wordingFor(r); write != nil {
		if _, pattern := mux.Handler(r); pattern == "" {
			write(w, service.ErrNoRoute)
			return
		}
	}
	mux.ServeHTTP(w, r)
}

// WordErrors has write answer the requests that are refused under some first segments of paths.
func (rs *routes) WordErrors(write func(http.ResponseWriter, error), segments ...string) {
	if rs.wordings == nil {
		rs.wordings = map[string]func(http.ResponseWriter, error){}
	}
	for _, segment := range segments {
		rs.wordings[segment] = write
	}
}

func (rs *routes) wordingFor(r *http.Request) func(http.ResponseWriter, error) {
	segment, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	return rs.wordings[segment]
}

func (rs *routes) writeError(w http.ResponseWriter, r *http.Request, err error) {
	write := rs.wordingFor(r)
	if write == nil {
		write = service.WriteError
	}
	write(w, err)
}

func (rs *routes) muxFor(r *http.Request) *http.ServeMux {
	if r.URL.Path == "/" && httpguts.HeaderValuesContainsToken(r.Header["Upgrade"], "websocket") {
		return &rs.socket
	}
	return &rs.plain
}

// isShared reports whether an allowed origin may make a request.
func (rs *routes) isShared(r *http.Request) bool {
	_, pattern := rs.muxFor(r).Handler(r)
	return slices.Contains(rs.shared, pattern)
}

// Handle adds a route whose handler knows its caller.
func (rs *routes) Handle(pattern string, handler http.Handler) {
	rs.add(&rs.plain, pattern, tokenOf, handler)
}

// Share is Handle for a route that pages from allowed origins may use too.
func (rs *routes) Share(pattern string, handler http.Handler) {
	rs.shared = append(rs.shared, pattern)
	rs.Handle(pattern, handler)
}

// HandleSocket is Share for WebSocket upgrades at "/". A browser can give those no header.
func (rs *routes) HandleSocket(handler http.Handler) {
	rs.shared = append(rs.shared, socketPattern)
	rs.add(&rs.socket, socketPattern, func(r *http.Request) string { return cmp.Or(r.URL.Query().Get("token"), tokenOf(r)) }, handler)
}

func (rs *routes) add(mux *http.ServeMux, pattern string, token func(*http.Request) string, handler http.Handler) {
	rs.patterns = append(rs.patterns, pattern)
	mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		ctx, release, err := rs.admit(r.Context(), pattern, token(r))
		limit.PartFromStrangers(w, r)
		if err != nil {
			if errors.Is(err, wire.Unauthenticated) {
				w.Header().Set("WWW-Authenticate", `Bearer realm="leat"`)
			}
			if isRefusal(err) {
				rs.observer.refuse(pattern, r.RemoteAddr, err)
			}
			rs.writeError(w, r, err)
			return
		}
		defer release()
		defer cutOffIfEnded(ctx, w)()
		if err := rs.guard.Serve(w, r.WithContext(ctx), handler.ServeHTTP); err != nil {
			rs.writeError(w, r, err)
		}
	})
}

func tokenOf(r *http.Request) string {
	if _, password, ok := r.BasicAuth(); ok {
		return password
	}
	return bearerToken(r.Header.Get("Authorization"))
}

// cutOffIfEnded frees a handler that is blocked on its caller, when the token is revoked
// or the node stops. Nothing touches w once stop has returned.
func cutOffIfEnded(ctx context.Context, w http.ResponseWriter) (stop func()) {
	done := make(chan struct{})
	cancel := context.AfterFunc(ctx, func() {
		defer close(done)
		if !errors.Is(context.Cause(ctx), context.Canceled) {
			control := http.NewResponseController(w) // it fails only if the caller has gone
			_ = control.SetReadDeadline(time.Now())
			_ = control.SetWriteDeadline(time.Now().Add(partingTime))
		}
	})
	return func() {
		if !cancel() {
			<-done
		}
	}
}
