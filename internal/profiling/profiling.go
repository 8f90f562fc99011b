// Package profiling serves Go's profiles. It is a service, and no part of a node,
// because net/http/pprof adds routes to the default mux of any program that imports it.
package profiling

import (
	"net/http"
	"net/http/pprof"

	"github.com/leatstream/leat/internal/service"
)

// Serve adds the route. It leaves out the command line, which may hold secrets.
func Serve(host *service.Host) error {
	host.Handle("GET /debug/pprof/{name}", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch name := r.PathValue("name"); name {
		case "profile":
			pprof.Profile(w, r)
		case "trace":
			pprof.Trace(w, r)
		default:
			pprof.Handler(name).ServeHTTP(w, r)
		}
	}))
	return nil
}
