package node

import (
	"context"
	"errors"
	"log"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/time/rate"
	"google.golang.org/grpc"
	"google.golang.org/grpc/peer"

	"github.com/leatstream/leat/internal/metrics"
	"github.com/leatstream/leat/internal/transform/catalog"
	"github.com/leatstream/leat/internal/wire"
	"github.com/leatstream/leat/sc"
)

// refusalBurst is how many refusals are logged before it is one a second.
const refusalBurst = 10

// An observer counts what a node does, and logs the calls that it refuses.
type observer struct {
	*metrics.Set
	log      *slog.Logger
	limiter  *rate.Limiter
	unlogged atomic.Int64 // refusals since the last that was logged
}

func (n *Node) openMetrics() {
	set := metrics.New()
	n.onClose(func() error { set.Close(); return nil })
	n.observer = &observer{Set: set, log: n.cfg.Logger, limiter: rate.NewLimiter(1, refusalBurst)}
	n.routes.observer, n.meters = n.observer, catalog.NewMeters()
	set.WatchConnections(n.guard.Connected)
	set.WatchTransforms(n.cfg.Engine, n.meters)
	if n.credentials != nil {
		set.WatchCertificates(func() time.Time { return n.credentials.FirstToExpire().NotAfter })
	}
}

// Metrics has all that /metrics can show.
func (n *Node) Metrics() prometheus.Gatherer { return n.observer.Set }

func (o *observer) watchCall(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	reply, err := handle(ctx, request)
	o.ended(ctx, info.FullMethod, err)
	return reply, err
}

func (o *observer) watchStream(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	err := handle(service, stream)
	o.ended(stream.Context(), info.FullMethod, err)
	return err
}

func (o *observer) ended(ctx context.Context, method string, err error) {
	o.Called(method, err)
	if isRefusal(err) && (!sc.Forwarded(ctx) || !isFromNode(ctx)) { // or else the first node has it
		o.Refused(ctx, err)
	}
}

func isRefusal(err error) bool {
	return errors.Is(err, wire.Unauthenticated) || errors.Is(err, wire.Denied)
}

// Refused is for a gRPC call, or a part of one.
func (o *observer) Refused(ctx context.Context, err error) {
	method, _ := grpc.Method(ctx)
	o.refuse(metrics.Method(method), remoteAddress(ctx), err)
}

func (o *observer) refuse(operation, from string, err error) {
	o.Set.Refused(err)
	if !o.limiter.Allow() {
		o.unlogged.Add(1)
		return
	}
	o.log.Warn("refused a call", "operation", operation, "from", from, "error", err, "unlogged", o.unlogged.Swap(0))
}

func remoteAddress(ctx context.Context) string {
	if caller, ok := peer.FromContext(ctx); ok {
		return caller.Addr.String()
	}
	return ""
}

// httpLog is for net/http, which has a line for each connection that a stranger fumbles.
func (o *observer) httpLog() *log.Logger {
	return log.New(httpLines{o.log, rate.NewLimiter(1, refusalBurst)}, "", 0)
}

type httpLines struct {
	log     *slog.Logger
	limiter *rate.Limiter
}

func (h httpLines) Write(line []byte) (int, error) {
	if text := strings.TrimSpace(string(line)); strings.HasPrefix(text, "http: panic") {
		h.log.Error(text)
	} else if h.limiter.Allow() {
		h.log.Warn(text)
	}
	return len(line), nil
}
