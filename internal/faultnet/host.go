package faultnet

import (
	"context"
	"maps"
	"net"
	"os"
	"slices"
	"sync"
	"syscall"

	"github.com/leatstream/leat/internal/wire"
)

// A Host is one machine on a Network.
type Host struct {
	network *Network
	// flowing is held for writing while requests are stalled.
	flowing sync.RWMutex

	conns map[*conn]bool // dialled or accepted
	dead  bool
}

// NewHost adds a machine to the network.
func (n *Network) NewHost() *Host { return &Host{network: n} }

// Dial is the host's wire.Dialer.
func (h *Host) Dial(ctx context.Context, address string) (net.Conn, error) {
	n := h.network
	n.mu.Lock()
	p := n.ports[address]
	n.mu.Unlock()
	var peer *Host
	if p != nil {
		peer = p.host
		if !n.await(h, peer, ctx.Done()) || !n.await(peer, h, ctx.Done()) {
			return nil, &net.OpError{Op: "dial", Net: "tcp", Addr: p.socket.Addr(), Err: ctx.Err()}
		}
		if p.listening() == nil {
			return nil, &net.OpError{Op: "dial", Net: "tcp", Addr: p.socket.Addr(), Err: os.NewSyscallError("connect", syscall.ECONNREFUSED)}
		}
	}
	tcp, err := wire.DialTCP(ctx, address)
	if err != nil {
		return nil, err
	}
	if p != nil {
		n.mu.Lock()
		put(&n.callers, socket{tcp.LocalAddr().String(), address}, h)
		n.mu.Unlock()
	}
	return h.adopt(tcp, func() *Host { return peer })
}

// adopt makes a connection the host's, unless that is dead.
func (h *Host) adopt(tcp net.Conn, peer func() *Host) (net.Conn, error) {
	h.network.mu.Lock()
	defer h.network.mu.Unlock()
	if h.dead {
		tcp.Close()
		return nil, net.ErrClosed
	}
	c := &conn{Conn: tcp, host: h, peer: peer, closed: make(chan struct{})}
	put(&h.conns, c, true)
	return c, nil
}

func (h *Host) open() []*conn {
	h.network.mu.Lock()
	defer h.network.mu.Unlock()
	return slices.Collect(maps.Keys(h.conns))
}

// Kill is what others see of a killed process: its connections break, it makes no
// more, and its ports refuse. That lasts until Revive.
func (h *Host) Kill() {
	h.setDead(true)
	h.Cut()
}

// Revive undoes Kill.
func (h *Host) Revive() { h.setDead(false) }

func (h *Host) setDead(dead bool) {
	h.network.mu.Lock()
	defer h.network.mu.Unlock()
	h.dead = dead
}

// Cut breaks the host's open connections.
func (h *Host) Cut() {
	for _, c := range h.open() {
		c.Close()
	}
}

// LoseReplies has the host's open connections drop all that they receive from now on.
func (h *Host) LoseReplies() {
	for _, c := range h.open() {
		c.deaf.Store(true)
	}
}

// StallRequests blocks all that the host sends until release is called.
func (h *Host) StallRequests() (release func()) {
	h.flowing.Lock()
	return sync.OnceFunc(h.flowing.Unlock)
}

// Received is how many bytes the host's open connections have received.
func (h *Host) Received() (bytes int64) {
	for _, c := range h.open() {
		bytes += c.received.Load()
	}
	return bytes
}
