package limit

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"sync/atomic"
	"time"

	"github.com/leatstream/leat/internal/wire"
)

// A standing is what a connection has shown itself to be.
type standing int32

const (
	stranger standing = iota // it has yet to show a token
	member                   // it has shown a token, or the node asks for none
	node                     // it is another node's
	gone                     // it is closed, or about to be
)

type port struct {
	net.Listener
	guard     *Guard
	allowance int
	open      *atomic.Int64
}

// GRPCPort counts a port's connections, and reads little from strangers.
func (g *Guard) GRPCPort(l net.Listener) net.Listener { return port{l, g, strangerBytes, &g.grpcConns} }

// HTTPPort counts a port's connections. net/http itself reads little of a refused request.
func (g *Guard) HTTPPort(l net.Listener) net.Listener { return port{l, g, unmetered, &g.httpConns} }

// Connected returns how many connections each port has, whoever's they are.
func (g *Guard) Connected() (toGRPC, toHTTP int64) { return g.grpcConns.Load(), g.httpConns.Load() }

// Accept always makes room, since the newcomer may be a node.
func (p port) Accept() (net.Conn, error) {
	socket, err := p.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := newConn(socket, p)
	if ousted := p.guard.enter(c); ousted != nil {
		ousted.drop(wire.Busy.Errorf("more than %d connections have shown no token, so the oldest from the busiest address is closed", p.guard.Strangers))
	}
	return c, nil
}

func (g *Guard) enter(c *conn) (ousted *conn) {
	g.mu.Lock()
	defer g.mu.Unlock()
	c.open.Add(1)
	g.strangers[c.origin] = append(g.strangers[c.origin], c)
	c.expiry = time.AfterFunc(g.StrangerTime, func() { _ = c.Close() })
	if g.strangerCount++; g.strangerCount <= g.Strangers {
		return nil
	}
	var most []*conn
	for _, conns := range g.strangers {
		if len(conns) > len(most) || len(conns) == len(most) && conns[0].since.Before(most[0].since) {
			most = conns
		}
	}
	ousted = most[0]
	g.moveLocked(ousted, gone)
	return ousted
}

// Welcome says that the call that has ctx comes from a node, or else from a caller whom
// the node accepts. It fails if there is no place for one more of those, but counts no refusal.
func (g *Guard) Welcome(ctx context.Context, isNode bool) error {
	c, to := connOf(ctx), member
	if isNode {
		to = node
	}
	if c.is() < to && !g.move(c, to) {
		return wire.Busy.Errorf("this node has %d connections, which is its limit (--max-connections): try again, or another node", g.Connections)
	}
	if c.is() == gone { // its socket may outlast its place by a moment
		return wire.Unavailable.Errorf("the node is closing this connection: try again")
	}
	return nil
}

func (g *Guard) move(c *conn, to standing) (ok bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case c.is() >= to:
	case to == member && g.members >= g.Connections:
		return false
	default:
		g.moveLocked(c, to)
	}
	return true
}

func (g *Guard) moveLocked(c *conn, to standing) {
	switch standing(c.standing.Swap(int32(to))) {
	case stranger:
		c.expiry.Stop()
		close(c.known)
		g.strangerCount--
		g.strangers[c.origin] = slices.DeleteFunc(g.strangers[c.origin], func(other *conn) bool { return other == c })
		if len(g.strangers[c.origin]) == 0 {
			delete(g.strangers, c.origin)
		}
	case member:
		g.members--
	}
	switch to {
	case member:
		g.members++
	case gone:
		c.open.Add(-1)
	}
}

// originOf is an IPv4 address, or the /64 that one IPv6 machine commonly has.
func originOf(remote net.Addr) string {
	parsed, _ := netip.ParseAddrPort(remote.String()) // all that are not IP count as one
	address := parsed.Addr().Unmap()
	return netip.PrefixFrom(address, min(address.BitLen(), 64)).Masked().String()
}
