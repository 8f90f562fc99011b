package cli_test

import (
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// A link is a proxy that gives a node one address across restarts on free ports.
type link struct {
	t        testing.TB
	listener net.Listener
	target   atomic.Value // of string
	hold     atomic.Pointer[hold]
}

type hold struct {
	after    int64
	released context.Context
}

func newLink(t testing.TB) *link {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	l := &link{t: t, listener: listener}
	l.leadTo("")
	var workers sync.WaitGroup
	workers.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			workers.Go(func() { l.carry(conn) })
		}
	})
	t.Cleanup(func() {
		listener.Close()
		workers.Wait()
	})
	return l
}

func (l *link) address() string { return l.listener.Addr().String() }

// leadTo sends new connections to an address, or drops them if it is empty.
func (l *link) leadTo(address string) { l.target.Store(address) }

// holdAfter stalls what new connections send beyond so many bytes.
func (l *link) holdAfter(bytes int64) (release func()) {
	released, release := context.WithCancel(l.t.Context())
	l.hold.Store(&hold{bytes, released})
	return release
}

func (l *link) carry(near net.Conn) {
	defer near.Close()
	far, err := net.Dial("tcp", l.target.Load().(string))
	if err != nil {
		return
	}
	hangUp := func() { near.Close(); far.Close() }
	defer context.AfterFunc(l.t.Context(), hangUp)()

	// An error is a connection ending, which is passed on by hanging up.
	var replies sync.WaitGroup
	replies.Go(func() { _, _ = io.Copy(near, far); hangUp() })
	if hold := l.hold.Load(); hold != nil {
		_, _ = io.CopyN(far, near, hold.after)
		<-hold.released.Done()
	}
	_, _ = io.Copy(far, near)
	hangUp()
	replies.Wait()
}
