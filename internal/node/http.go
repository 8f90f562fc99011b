package node

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/leatstream/leat/internal/wire"
)

// drainTime is how long a graceful stop waits for the requests that are under way.
const drainTime = 5 * time.Second

var errStopping = wire.Unavailable.Errorf("this node is stopping; try again, or another node")

func (n *Node) serveHTTP(port net.Listener) {
	routes := &n.routes
	routes.Handle("GET /healthz", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") }))
	routes.Handle("GET /readyz", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !n.ready.Load() {
			http.Error(w, "not ready", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	}))
	handlers := newGate()
	requests, endRequests := context.WithCancelCause(context.Background())
	server := &http.Server{
		Handler:     handlers.guard(refuseOtherSites(routes, !n.cfg.Insecure && n.credentials == nil, n.cfg.AllowedOrigins)),
		BaseContext: func(net.Listener) context.Context { return requests },
		ErrorLog:    n.observer.httpLog(),
	}
	n.guard.Harden(server)

	if n.tls.http != nil {
		port = tls.NewListener(port, n.tls.http) // without HTTP/2, which takes more CPU for the same records
	}

	var serving sync.WaitGroup
	serving.Go(func() {
		if err := server.Serve(port); !errors.Is(err, http.ErrServerClosed) {
			n.cfg.Logger.Error("the HTTP port has failed", "error", err)
		}
	})
	n.stopHTTP = func() {
		drained := n.awaitRequests(server, handlers, drainTime)
		if endRequests(errStopping); !drained {
			n.awaitRequests(server, handlers, partingTime)
		}
		_ = server.Close() // it fails only on a port that is closed already
	}
	n.onClose(func() error {
		serving.Wait()
		<-handlers.close()
		return nil
	})
}

// awaitRequests takes no new requests, and reports whether the others have ended in time.
func (n *Node) awaitRequests(server *http.Server, handlers *gate, patience time.Duration) bool {
	ctx, cancel := context.WithTimeout(n.running, patience)
	defer cancel()
	if !n.graceful || server.Shutdown(ctx) != nil {
		return false
	}
	select {
	case <-handlers.close():
		return true
	case <-ctx.Done():
		return false
	}
}

// A gate waits for a server's handlers. The server's Close does not, and its Shutdown
// leaves out those of sockets.
type gate struct {
	open sync.RWMutex
	// close lets no more in. Its channel is closed once the last has returned.
	close func() <-chan struct{}
}

func newGate() *gate {
	g := new(gate)
	g.close = sync.OnceValue(func() <-chan struct{} {
		empty := make(chan struct{})
		go func() {
			g.open.Lock()
			close(empty)
		}()
		return empty
	})
	return g
}

func (g *gate) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !g.open.TryRLock() {
			panic(http.ErrAbortHandler)
		}
		defer g.open.RUnlock()
		next.ServeHTTP(w, r)
	})
}
