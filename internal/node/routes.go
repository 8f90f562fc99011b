package node

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/leatstream/leat/internal/limit"
	"github.com/leatstream/leat/internal/service"
	"github.com/leatstream/leat/internal/wire"
)

// partingTime is how long a handler has to tell its caller why it has been ended.
const partingTime = time.Second

// routes are those of the HTTP port. None can be added but behind admit.
type routes struct {
	admit    func(ctx context.Context, operation, token string) (context.Context, func(), error)
	observer *observer
	guard    *limit.Guard
	mux      http.ServeMux
	patterns []string
}

func (rs *routes) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	rs.observer.Route(&rs.mux, w, r)
}

// Handle adds a route whose handler knows its caller.
func (rs *routes) Handle(pattern string, handler http.Handler) {
	rs.patterns = append(rs.patterns, pattern)
	rs.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		ctx, release, err := rs.admit(r.Context(), pattern, tokenOf(r))
		limit.PartFromStrangers(w, r)
		if err != nil {
			if errors.Is(err, wire.Unauthenticated) {
				w.Header().Set("WWW-Authenticate", `Bearer realm="leat"`)
			}
			if isRefusal(err) {
				rs.observer.refuse(pattern, r.RemoteAddr, err)
			}
			service.WriteError(w, err)
			return
		}
		defer release()
		defer cutOffIfEnded(ctx, w)()
		if err := rs.guard.Serve(w, r.WithContext(ctx), handler.ServeHTTP); err != nil {
			service.WriteError(w, err)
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
