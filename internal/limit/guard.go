package limit

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"

	"golang.org/x/time/rate"
	"google.golang.org/grpc/mem"

	"github.com/leatstream/leat/internal/budget"
	"github.com/leatstream/leat/internal/wire"
)

// A Guard holds one node's callers to its limits.
type Guard struct {
	Limits
	pool    mem.BufferPool
	log     *slog.Logger
	warning rate.Sometimes
	count   func(refusal error)

	// A service's request waits on calls to the core, so they cannot share a budget.
	core, services intake
	sending        *budget.Budget

	calls, subscriptions counter
	grpcConns, httpConns atomic.Int64

	mu            sync.Mutex
	members       int                // connections that count towards Connections
	strangers     map[string][]*conn // by origin, oldest first
	strangerCount int
}

// An intake has the budgets for requests: as they come, and as they are once decoded.
// A request takes from them in that order.
type intake struct{ bytes, entries *budget.Budget }

// NewGuard takes limits that have been through Fit. It calls count with each refusal.
func NewGuard(limits Limits, pool mem.BufferPool, log *slog.Logger, count func(refusal error)) *Guard {
	newIntake := func() intake {
		// gRPC keeps a window's worth for each stream that waits, so those have a bound too.
		maxWaiting := max(int(limits.Memory>>20), 32)
		return intake{budget.New(limits.Memory, limits.StallTime, maxWaiting), budget.New(limits.Memory/2, limits.StallTime, 0)}
	}
	return &Guard{
		Limits: limits, pool: pool, log: log, warning: rate.Sometimes{Interval: limits.Patience}, count: count,
		core: newIntake(), services: newIntake(), sending: budget.New(limits.Memory, limits.StallTime, 0),
		strangers: map[string][]*conn{},
	}
}

// ServiceRequests is the budget for the requests to services, on either port.
func (g *Guard) ServiceRequests() *budget.Budget { return g.services.bytes }

// Refuse notes that the call that has ctx is refused for a limit, and returns the refusal.
func (g *Guard) Refuse(ctx context.Context, refusal error) error {
	return g.noted(connOf(ctx), refusal)
}

// noted counts a refusal, logs it unless one has just been, and returns it.
func (g *Guard) noted(c *conn, refusal error) error {
	g.count(refusal)
	g.warning.Do(func() { g.log.Warn("a caller has met a limit", "caller", c.RemoteAddr().String(), "error", refusal) })
	return refusal
}

func (g *Guard) beginCall(c *conn) error {
	if !g.calls.enter(g.Calls) {
		return g.noted(c, wire.Busy.Errorf("this node has %d calls open, which is its limit: try again, or another node", g.Calls))
	}
	return nil
}

func (g *Guard) tooSlow(c *conn) error {
	return g.noted(c, wire.TooSlow.Errorf("the request came at less than the limit of %d KiB in %s: send it without pausing", paceBytes>>10, g.Patience))
}

// Subscribe counts a subscription of the call or socket that has ctx, until leave.
func Subscribe(ctx context.Context) (leave func(), err error) {
	c := connOf(ctx)
	g := c.guard
	if !c.subscriptions.enter(g.SubscriptionsPerConnection) {
		return nil, g.noted(c, wire.Busy.Errorf("this connection has %d subscriptions, which is its limit: use another client for more", g.SubscriptionsPerConnection))
	}
	if !g.subscriptions.enter(g.Subscriptions) {
		c.subscriptions.leave()
		return nil, g.noted(c, wire.Busy.Errorf("this node has %d subscriptions, which is its limit: close some consumers, or add nodes", g.Subscriptions))
	}
	return func() {
		c.subscriptions.leave()
		g.subscriptions.leave()
	}, nil
}

// Sending is the budget for what the gRPC call that has ctx is about to send. From
// SendMsg on, a message is counted without the handler's help.
func Sending(ctx context.Context) *budget.Budget { return callOf(ctx).conn.guard.sending }

type counter struct{ count atomic.Int64 }

func (c *counter) enter(limit int) bool {
	if c.count.Add(1) > int64(limit) {
		c.leave()
		return false
	}
	return true
}

func (c *counter) leave() { c.count.Add(-1) }
