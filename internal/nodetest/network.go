package nodetest

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"

	"github.com/leatstream/leat/internal/wire"
)

// address is what clients dial. It is not the one that the node knows itself by,
// as behind a container's mapped port.
const address = "mapped.invalid:9003"

// A Network carries clients' connections to the node, wherever that now listens.
type Network struct {
	mu     sync.Mutex
	target string
	links  []*link
	// flowing is held for writing while requests are stalled.
	flowing sync.RWMutex
}

func (n *Network) point(target string) {
	n.mu.Lock()
	n.target = target
	n.mu.Unlock()
	n.Cut()
}

func (n *Network) dial(ctx context.Context, dialled string) (net.Conn, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if dialled != address || n.target == "" {
		return nil, errors.New("nothing listens there")
	}
	conn, err := wire.DialTCP(ctx, n.target)
	if err != nil {
		return nil, err
	}
	l := &link{Conn: conn, flowing: &n.flowing}
	n.links = append(n.links, l)
	return l, nil
}

// Cut breaks every open connection.
func (n *Network) Cut() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, l := range n.links {
		l.Close()
	}
	n.links = nil
}

// LoseReplies has every open connection drop all that the node sends from now on.
func (n *Network) LoseReplies() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, l := range n.links {
		l.deaf.Store(true)
	}
}

// StallRequests blocks all that clients send until release is called.
func (n *Network) StallRequests() (release func()) {
	n.flowing.Lock()
	return sync.OnceFunc(n.flowing.Unlock)
}

// Received is how many bytes the node has sent on the open connections.
func (n *Network) Received() (bytes int64) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, l := range n.links {
		bytes += l.received.Load()
	}
	return bytes
}

type link struct {
	net.Conn
	flowing  *sync.RWMutex
	received atomic.Int64
	deaf     atomic.Bool
}

func (l *link) Read(buf []byte) (int, error) {
	for {
		if n, err := l.Conn.Read(buf); !l.deaf.Load() {
			l.received.Add(int64(n))
			return n, err
		} else if err != nil {
			return 0, err
		}
	}
}

func (l *link) Write(buf []byte) (int, error) {
	l.flowing.RLock()
	defer l.flowing.RUnlock()
	return l.Conn.Write(buf)
}
