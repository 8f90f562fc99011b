// Package dashboard shows a cluster in a browser. The page is static, and polls views that
// are made with its visitor's token. Those are for the page alone, and change with it.
package dashboard

import (
	"context"
	"embed"
	"encoding/json"
	"net/http"
	"net/url"
	"path"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/service"
	"github.com/leatstream/leat/internal/wire"
)

//go:embed page
var page embed.FS

// policy has the browser refuse outside requests, inline code, and any string as HTML.
const policy = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// A view returns what the page is to show, for JSON.
type view func(ctx context.Context, c *client.Client, query url.Values) (any, error)

var views = map[string]view{
	"cluster":    clusterView,
	"topics":     topicsView,
	"topic":      topicView,
	"tail":       tailView,
	"consumers":  consumersView,
	"connectors": connectorsView,
	"schemas":    schemasView,
	"agents":     agentsView,
}

// Serve adds the dashboard to a node.
func Serve(host *service.Host) error {
	host.Handle("GET /{$}", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { serveFile(w, r, "index.html") }))
	host.Handle("GET /dashboard/{file}", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { serveFile(w, r, path.Base(r.PathValue("file"))) }))
	host.Handle("GET /dashboard/api/{view}", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		shown, err := makeView(host, r)
		if err != nil {
			service.WriteError(w, err)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(shown) // the caller may have gone
	}))
	return nil
}

func serveFile(w http.ResponseWriter, r *http.Request, name string) {
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("Cache-Control", "no-cache")
	http.ServeFileFS(w, r, page, "page/"+name)
}

func makeView(host *service.Host, r *http.Request) (any, error) {
	show, ok := views[r.PathValue("view")]
	if !ok {
		return nil, wire.Invalid.Errorf("the dashboard has no view %.64q; reload the page", r.PathValue("view"))
	}
	c, release, err := host.Client(r.Context())
	if err != nil {
		return nil, err
	}
	defer release()
	return show(r.Context(), c, r.URL.Query())
}

// rows is never nil, so that the page always gets a list.
func rows[From, To any](from []From, row func(From) To) []To {
	to := make([]To, len(from))
	for i, item := range from {
		to[i] = row(item)
	}
	return to
}

func textOf(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
