package wire

import (
	"context"
	"net"
	"sync"

	"google.golang.org/grpc/credentials"
)

// An InnerPort is a listener for its own process. Its connections are memory, so TLS
// leaves them as they are, and with that they can show no certificate.
type InnerPort struct {
	arrivals chan net.Conn
	closed   chan struct{}
	close    func()
}

// NewInnerPort returns an open port.
func NewInnerPort() *InnerPort {
	closed := make(chan struct{})
	return &InnerPort{arrivals: make(chan net.Conn), closed: closed, close: sync.OnceFunc(func() { close(closed) })}
}

// Dial waits until the connection is accepted.
func (p *InnerPort) Dial(ctx context.Context) (net.Conn, error) {
	near, far := net.Pipe()
	select {
	case p.arrivals <- innerConn{far}:
		return innerConn{near}, nil
	case <-p.closed:
		return nil, net.ErrClosed
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// Accept implements net.Listener.
func (p *InnerPort) Accept() (net.Conn, error) {
	select {
	case conn := <-p.arrivals:
		return conn, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

// Close implements net.Listener.
func (p *InnerPort) Close() error {
	p.close()
	return nil
}

// Addr implements net.Listener.
func (*InnerPort) Addr() net.Addr { return innerAddr{} }

type innerConn struct{ net.Conn }

func (innerConn) RemoteAddr() net.Addr { return innerAddr{} }

// An innerAddr is told by its type, which no caller on a network can choose.
type innerAddr struct{}

func (innerAddr) Network() string { return "memory" }
func (innerAddr) String() string  { return "this node's services" }

func isInner(conn net.Conn) bool { return conn.RemoteAddr() == innerAddr{} }

// innerAuth lets gRPC send a token, and says nothing of who is calling.
type innerAuth struct{}

func (innerAuth) AuthType() string { return "memory" }

func (innerAuth) GetCommonAuthInfo() credentials.CommonAuthInfo {
	return credentials.CommonAuthInfo{SecurityLevel: credentials.PrivacyAndIntegrity}
}
