package faultnet

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"

	"github.com/leatstream/leat/internal/wire"
)

// A port stays bound while its host's listeners come and go, so that nothing else
// can take its number during a restart.
type port struct {
	host      *Host
	socket    net.Listener
	accepting sync.WaitGroup
	listener  *listener // or nil
}

// Reserve returns the address of a free port, which is the host's until the
// network is closed.
func (h *Host) Reserve(ctx context.Context) (address string, err error) {
	socket, err := wire.ListenTCP(ctx, "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	p := &port{host: h, socket: socket}
	p.accepting.Go(p.accept)
	address = socket.Addr().String()

	h.network.mu.Lock()
	defer h.network.mu.Unlock()
	put(&h.network.ports, address, p)
	return address, nil
}

// Listen opens an address that the host has reserved.
func (h *Host) Listen(_ context.Context, address string) (net.Listener, error) {
	h.network.mu.Lock()
	defer h.network.mu.Unlock()
	p := h.network.ports[address]
	if p == nil || p.host != h || p.listener != nil {
		return nil, fmt.Errorf("%s is in use, or was not reserved", address)
	}
	p.listener = &listener{port: p, arrivals: make(chan net.Conn), closed: make(chan struct{})}
	return p.listener, nil
}

func (p *port) listening() *listener {
	p.host.network.mu.Lock()
	defer p.host.network.mu.Unlock()
	if p.host.dead {
		return nil
	}
	return p.listener
}

func (p *port) accept() {
	for backoff := (wire.Backoff{}); ; {
		switch tcp, err := p.socket.Accept(); {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil: // out of files, or the caller has given up
			backoff.Wait(context.Background())
		case !p.offer(tcp):
			tcp.Close()
		}
	}
}

func (p *port) offer(tcp net.Conn) (taken bool) {
	l := p.listening()
	if l == nil {
		return false
	}
	select {
	case l.arrivals <- tcp:
		return true
	case <-l.closed:
		return false
	}
}

// callerOf may be asked once, after the dial has returned.
func (p *port) callerOf(tcp net.Conn) *Host {
	n, key := p.host.network, socket{tcp.RemoteAddr().String(), tcp.LocalAddr().String()}
	n.mu.Lock()
	defer n.mu.Unlock()
	defer delete(n.callers, key)
	return n.callers[key]
}

func (p *port) free() error {
	p.host.network.mu.Lock()
	l := p.listener
	p.host.network.mu.Unlock()
	if l != nil {
		l.Close()
	}
	defer p.accepting.Wait()
	return p.socket.Close()
}

type listener struct {
	port     *port
	arrivals chan net.Conn
	closed   chan struct{}
}

func (l *listener) Accept() (net.Conn, error) {
	for {
		select {
		case tcp := <-l.arrivals:
			if c, err := l.port.host.adopt(tcp, sync.OnceValue(func() *Host { return l.port.callerOf(tcp) })); err == nil {
				return c, nil
			}
		case <-l.closed:
			return nil, net.ErrClosed
		}
	}
}

func (l *listener) Close() error {
	l.port.host.network.mu.Lock()
	defer l.port.host.network.mu.Unlock()
	if l.port.listener != l {
		return net.ErrClosed
	}
	l.port.listener = nil
	close(l.closed)
	return nil
}

func (l *listener) Addr() net.Addr { return l.port.socket.Addr() }
