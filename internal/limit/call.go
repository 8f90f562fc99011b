package limit

import (
	"context"
	"errors"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"

	"github.com/leatstream/leat/internal/budget"
	"github.com/leatstream/leat/internal/wire"
)

// A transport is gRPC's own stream, which unlike RecvMsg tells a message's size before
// it takes the message in. These methods are not promised, but without them no call works.
type transport interface {
	ReadMessageHeader(header []byte) error
	Read(n int) (mem.BufferSlice, error)
	// WriteStatus ends the call, and frees whoever is blocked on it.
	WriteStatus(*status.Status) error
}

// A call is one gRPC call of a client.
type call struct {
	grpc.ServerStream // nil if it is unary
	ctx               context.Context
	conn              *conn
	method            *method
	transport         transport
	counted           bool
	reader            budget.Holder

	header    [5]byte
	impatient *time.Timer

	mu       sync.Mutex // a handler may leave a goroutine in RecvMsg
	request  []*budget.Lease
	finished bool
}

type callKey struct{}

func callOf(ctx context.Context) *call { return ctx.Value(callKey{}).(*call) }

func (g *Guard) begin(ctx context.Context, name string) (*call, error) {
	c := &call{conn: connOf(ctx), method: methodNamed(name), transport: grpc.ServerTransportStreamFromContext(ctx).(transport)}
	if c.counted = c.conn.is() == member; c.counted { // strangers have their own limit
		if err := g.beginCall(c.conn); err != nil {
			return nil, err
		}
	}
	c.ctx = context.WithValue(ctx, callKey{}, c)
	// Ending only the call would leave its replies queued.
	c.reader.Drop = func() {
		c.conn.drop(wire.TooSlow.Errorf("a reader took less than %d KiB in %s while others waited for memory", pieceBytes>>10, g.StallTime))
	}
	return c, nil
}

func (c *call) Context() context.Context { return c.ctx }

func (c *call) refuse(refusal error) error { return c.conn.guard.noted(c.conn, refusal) }

func (c *call) finish() {
	c.mu.Lock()
	c.finished = true
	c.mu.Unlock()
	c.releaseRequest()
	if c.counted {
		c.conn.guard.calls.leave()
	}
}

// hold takes bytes for a request, until the handler asks for the next or returns.
func (c *call) hold(from *budget.Budget, bytes int) error {
	lease, err := from.Take(c.ctx, bytes, nil)
	if errors.Is(err, wire.Busy) {
		return c.refuse(err)
	} else if lease == nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.finished {
		lease.Release()
		return context.Canceled
	}
	c.request = append(c.request, lease)
	return nil
}

func (c *call) releaseRequest() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, lease := range c.request {
		lease.Release()
	}
	c.request = c.request[:0]
}
