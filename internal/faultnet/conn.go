package faultnet

import (
	"net"
	"sync/atomic"
)

// A conn is one end of a connection. Splits act where bytes are read, so that a
// sender, as on a real network, notices nothing until its buffers are full.
type conn struct {
	net.Conn
	host *Host
	// peer returns the other end's host, or nil. It knows once something has arrived.
	peer     func() *Host
	closed   chan struct{}
	received atomic.Int64
	deaf     atomic.Bool
}

func (c *conn) Read(buf []byte) (int, error) {
	for {
		n, err := c.Conn.Read(buf)
		if !c.host.network.await(c.peer(), c.host, c.closed) {
			return 0, net.ErrClosed
		}
		if !c.deaf.Load() {
			c.received.Add(int64(n))
			return n, err
		}
		if err != nil {
			return 0, err
		}
	}
}

func (c *conn) Write(buf []byte) (int, error) {
	c.host.flowing.RLock()
	defer c.host.flowing.RUnlock()
	return c.Conn.Write(buf)
}

func (c *conn) Close() error {
	c.host.network.mu.Lock()
	if c.host.conns[c] {
		delete(c.host.conns, c)
		close(c.closed)
	}
	c.host.network.mu.Unlock()
	return c.Conn.Close()
}
