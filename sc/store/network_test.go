package store_test

import (
	"bytes"
	"context"
	"errors"
	"net"
	"sync"

	"google.golang.org/grpc"

	"github.com/leatstream/leat/internal/wire"
)

// A network maps made-up addresses to loopback ports, and loses bytes on demand.
type network struct {
	ports    sync.Map // of listeners, by address
	isolated sync.Map // addresses whose connections are black holes
	deaf     sync.Map // addresses that get no replies to their calls
	trap     trap
}

// A trap springs once, just before a caller sends some text.
type trap struct {
	mu     sync.Mutex // held as it springs, so that no write on another connection slips past
	text   string
	spring func()
}

func (t *trap) set(text string, spring func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text, t.spring = text, spring
}

func (t *trap) pass(sent []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.spring != nil && bytes.Contains(sent, []byte(t.text)) {
		t.spring()
		t.spring = nil
	}
}

func has(set *sync.Map, address string) bool {
	_, ok := set.Load(address)
	return ok
}

func (n *network) dialer(from string) func(string) (*grpc.ClientConn, error) {
	dial := func(ctx context.Context, to string) (net.Conn, error) {
		port, ok := n.ports.Load(to)
		if !ok {
			return nil, errors.New("connection refused")
		}
		conn, err := wire.DialTCP(ctx, port.(string))
		if err != nil {
			return nil, err
		}
		return &lossyConn{Conn: conn, network: n, from: from, to: to}, nil
	}
	return func(to string) (*grpc.ClientConn, error) { return wire.Dial(to, dial, new(wire.Pool)) }
}

// A lossyConn that has lost a byte carries no more in that direction, even once
// the network has healed.
type lossyConn struct {
	net.Conn
	*network
	from, to              string
	lostRead, lostWritten bool
}

func (c *lossyConn) cut() bool { return has(&c.isolated, c.from) || has(&c.isolated, c.to) }

func (c *lossyConn) Write(p []byte) (int, error) {
	c.trap.pass(p)
	if c.lostWritten = c.lostWritten || c.cut(); c.lostWritten {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

func (c *lossyConn) Read(p []byte) (int, error) {
	for {
		n, err := c.Conn.Read(p)
		if c.lostRead = c.lostRead || c.cut() || has(&c.deaf, c.from); !c.lostRead {
			return n, err
		}
		if err != nil {
			return 0, err
		}
	}
}
