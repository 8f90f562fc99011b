package wire

import (
	"context"
	"crypto/tls"
	"net"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
)

// gatherSize is the most of TLS records that one system call writes.
const gatherSize = 256 << 10

// Transport is TLS with this config, or plain TCP for nil.
func Transport(config *tls.Config) credentials.TransportCredentials {
	if config == nil {
		return insecure.NewCredentials()
	}
	return leanTLS{credentials.NewTLS(config)}
}

// DialWith is the options of Dial for a Transport.
func DialWith(config *tls.Config) []grpc.DialOption {
	options := []grpc.DialOption{grpc.WithTransportCredentials(Transport(config))}
	if config != nil {
		options = append(options, grpc.WithReadBufferSize(0)) // TLS has its own, so a second is only a copy
	}
	return options
}

// ServeWith is the same for NewServer.
func ServeWith(config *tls.Config) []grpc.ServerOption {
	options := []grpc.ServerOption{grpc.Creds(Transport(config))}
	if config != nil {
		options = append(options, grpc.ReadBufferSize(0))
	}
	return options
}

// leanTLS spares crypto/tls its system call for every 16 KiB that it writes, and
// passes over the connections of an InnerPort.
type leanTLS struct {
	credentials.TransportCredentials
}

func (t leanTLS) ClientHandshake(ctx context.Context, authority string, socket net.Conn) (net.Conn, credentials.AuthInfo, error) {
	if isInner(socket) {
		return socket, innerAuth{}, nil
	}
	below := &gatherer{Conn: socket}
	return below.under(t.TransportCredentials.ClientHandshake(ctx, authority, below))
}

func (t leanTLS) ServerHandshake(socket net.Conn) (net.Conn, credentials.AuthInfo, error) {
	if isInner(socket) {
		return socket, innerAuth{}, nil
	}
	below := &gatherer{Conn: socket}
	return below.under(t.TransportCredentials.ServerHandshake(below))
}

func (t leanTLS) Clone() credentials.TransportCredentials {
	return leanTLS{t.TransportCredentials.Clone()}
}

// An announcer lies above TLS, and tells the gatherer how much each write has.
type announcer struct {
	net.Conn
	below *gatherer
}

func (a announcer) Write(p []byte) (int, error) {
	a.below.due.Store(int64(len(p)))
	return a.Conn.Write(p)
}

// A gatherer lies below TLS, which makes one Write at a time. It holds records back while
// more are due. They are longer than their text, so none outstays the write that made it.
type gatherer struct {
	net.Conn
	due  atomic.Int64
	held *[]byte // nil between writes
}

var gathered Pool

func (g *gatherer) under(secured net.Conn, info credentials.AuthInfo, err error) (net.Conn, credentials.AuthInfo, error) {
	if err != nil {
		return nil, nil, err
	}
	return announcer{secured, g}, info, nil
}

func (g *gatherer) Write(record []byte) (int, error) {
	more := g.due.Add(-int64(len(record))) > 0
	if g.held == nil {
		if !more {
			return g.Conn.Write(record)
		}
		g.held = gathered.Get(gatherSize)
		*g.held = (*g.held)[:0]
	}
	if *g.held = append(*g.held, record...); more && len(*g.held)+len(record) <= gatherSize {
		return len(record), nil
	}
	_, err := g.Conn.Write(*g.held)
	gathered.Put(g.held)
	if g.held = nil; err != nil {
		return 0, err
	}
	return len(record), nil
}
