package limit

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"syscall"
	"time"

	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/peer"

	"github.com/leatstream/leat/internal/wire"
)

const (
	// strangerBytes is as far as a stranger's connection is read. gRPC would otherwise keep
	// a window's worth for each call whose token is being checked.
	strangerBytes = 256 << 10
	unmetered     = -1
	// partingTime lets the refusals of a stranger's last calls reach it.
	partingTime = 250 * time.Millisecond
)

// A conn is an accepted connection, beneath any TLS.
type conn struct {
	net.Conn
	guard  *Guard
	open   *atomic.Int64 // its port's count
	origin string
	since  time.Time
	life   context.Context
	end    context.CancelFunc

	standing  atomic.Int32  // changed under the guard's lock
	expiry    *time.Timer   // of a stranger
	known     chan struct{} // closed when it stops being one
	allowance int           // what may yet be read before that
	putOff    wire.Signal   // one of its calls has been told to try again

	strangeCalls, subscriptions counter
}

func newConn(socket net.Conn, p port) *conn {
	c := &conn{Conn: socket, guard: p.guard, open: p.open, origin: originOf(socket.RemoteAddr()), since: time.Now(), known: make(chan struct{}), allowance: p.allowance, putOff: wire.NewSignal()}
	c.life, c.end = context.WithCancel(context.Background())
	return c
}

// A localAddr leads from a call to its connection, as both servers put it in the context.
type localAddr struct {
	net.Addr
	conn *conn
}

func (c *conn) LocalAddr() net.Addr { return localAddr{c.Conn.LocalAddr(), c} }

func connOf(ctx context.Context) *conn {
	if caller, ok := peer.FromContext(ctx); ok {
		return caller.LocalAddr.(localAddr).conn
	}
	return ctx.Value(http.LocalAddrContextKey).(localAddr).conn
}

func (c *conn) is() standing { return standing(c.standing.Load()) }

func (c *conn) Close() error {
	c.guard.move(c, gone)
	c.end()
	return c.Conn.Close()
}

// drop closes the connection, and logs why.
func (c *conn) drop(why error) {
	_ = c.guard.noted(c, why)
	_ = c.Close()
}

// CloseWrite lets net/http get a refusal through to a caller who is still sending.
func (c *conn) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return nil
}

func (c *conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p[:c.allowed(len(p))])
	c.spend(n)
	return n, err
}

// allowed waits until the connection may be read, and says how far.
func (c *conn) allowed(wanted int) int {
	if c.allowance == 0 {
		c.awaitKnown()
		c.allowance = unmetered
	}
	if c.allowance == unmetered {
		return wanted
	}
	return min(wanted, c.allowance)
}

// awaitKnown closes a connection that has been put off, as its next try could not be read.
func (c *conn) awaitKnown() {
	select {
	case <-c.known:
	case <-c.putOff:
		defer time.AfterFunc(partingTime, func() { _ = c.Close() }).Stop()
		<-c.known
	}
}

// PutOff says that the call that has ctx is not admitted, and has been told to try again.
func PutOff(ctx context.Context) { connOf(ctx).putOff.Raise() }

func (c *conn) spend(n int) {
	if c.allowance != unmetered {
		c.allowance -= n
	}
}

// ReadOnReady is how gRPC reads a connection without keeping a buffer while it is idle.
// It does that by itself only for a bare socket.
func (c *conn) ReadOnReady(size int, pool mem.BufferPool) (buf *[]byte, n int, err error) {
	tcp, ok := c.Conn.(*net.TCPConn)
	if !ok {
		buf = pool.Get(size)
		n, err = c.Read(*buf)
		return buf, n, err
	}
	socket, err := tcp.SyscallConn()
	if err != nil {
		return nil, 0, err
	}
	allowed := c.allowed(size)
	if broken := socket.Read(func(fd uintptr) (done bool) {
		buf = pool.Get(size)
		for err = syscall.EINTR; errors.Is(err, syscall.EINTR); {
			n, err = syscall.Read(int(fd), (*buf)[:allowed])
		}
		if n <= 0 {
			pool.Put(buf)
		}
		return !errors.Is(err, syscall.EAGAIN)
	}); broken != nil {
		return nil, 0, broken
	}
	switch {
	case err != nil:
		return nil, 0, err
	case n == 0:
		return nil, 0, io.EOF
	}
	c.spend(n)
	return buf, n, nil
}
