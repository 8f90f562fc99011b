package downlink_test

import (
	"context"
	"errors"
	"io"
	"iter"
	"net"
	"reflect"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/leatstream/leat/downlink"
	"github.com/leatstream/leat/internal/agent/deploy"
	"github.com/leatstream/leat/internal/agent/spec"
	"github.com/leatstream/leat/leattest"
	"github.com/leatstream/leat/leattest/services"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const types = `
name: unit
node: /unit/:id
lanes:
  publish: {type: command, topic: unit-events}
  cart: {type: map}
  level: {type: value}
  items: {type: value, from: {lane: cart}, reduce: count}
`

// A site is a cluster with the type unit.
type site struct {
	*leattest.Cluster
	t   *testing.T
	ctx context.Context
}

func newSite(t *testing.T, options ...leattest.Option) *site {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	s := &site{leattest.Start(t, append(options, services.All())...), t, ctx}
	parsed, err := spec.Parse([]byte(types))
	s.must(err)
	s.must(deploy.Create(ctx, s.Client().Admin(), parsed))
	return s
}

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) equal(got, want any) {
	s.t.Helper()
	if !reflect.DeepEqual(got, want) {
		s.t.Fatalf("got %+v, want %+v", got, want)
	}
}

func (s *site) fails(err, want error) {
	s.t.Helper()
	if !errors.Is(err, want) {
		s.t.Fatalf("got %v, want %v", err, want)
	}
}

func (s *site) connect(options ...downlink.Option) *downlink.Client {
	s.t.Helper()
	c, err := downlink.Connect(s.ctx, append([]downlink.Option{downlink.Addresses(s.HTTPAddr()), downlink.TLS(s.TLS()), downlink.Token(s.Token())}, options...)...)
	s.must(err)
	s.t.Cleanup(func() { c.Close() })
	return c
}

func openCart(s *site, c *downlink.Client) *downlink.Map[string, int] {
	s.t.Helper()
	m, err := downlink.OpenMap[string, int](s.ctx, c, "/unit/0", "cart")
	s.must(err)
	return m
}

func openLevel[T any](s *site, c *downlink.Client) *downlink.Value[T] {
	s.t.Helper()
	v, err := downlink.OpenValue[T](s.ctx, c, "/unit/0", "level")
	s.must(err)
	return v
}

// A loop is stepped by the test.
type loop[T any] struct {
	*site
	next func() (T, error, bool)
}

func pull[T any](s *site, all iter.Seq2[T, error]) loop[T] {
	next, stop := iter.Pull2(all)
	s.t.Cleanup(stop)
	return loop[T]{s, next}
}

func (l loop[T]) gives(values ...T) {
	l.t.Helper()
	for _, want := range values {
		got, err, _ := l.next()
		l.must(err)
		l.equal(got, want)
	}
}

func (l loop[T]) givesError(want error) {
	l.t.Helper()
	_, err, _ := l.next()
	l.fails(err, want)
}

func (l loop[T]) ends() {
	l.t.Helper()
	if got, err, more := l.next(); more {
		l.t.Fatalf("got %+v, %v, want the end", got, err)
	}
}

// A wire is a proxy to a node, which can break or go dead.
type wire struct {
	net.Listener
	mu    sync.Mutex
	conns []net.Conn
	// isCut refuses connections, and isMute drops the node's replies.
	isCut, isMute bool
}

func (s *site) newWire() *wire {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	w := &wire{Listener: listener}
	var carrying sync.WaitGroup
	carrying.Go(func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", s.HTTPAddr())
			if err != nil {
				near.Close()
				continue
			}
			w.change(func() { w.conns = append(w.conns, near, far) })
			// An error is a connection ending, which is passed on by hanging up.
			carrying.Go(func() { _, _ = io.Copy(far, near); far.Close() })
			carrying.Go(func() { _, _ = io.Copy(replies{w, near}, far); near.Close() })
		}
	})
	s.t.Cleanup(func() {
		listener.Close()
		w.cut()
		carrying.Wait()
	})
	return w
}

func (w *wire) change(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if change(); w.isCut {
		for _, conn := range w.conns {
			conn.Close()
		}
		w.conns = nil
	}
}

func (w *wire) cut()  { w.change(func() { w.isCut = true }) }
func (w *wire) mute() { w.change(func() { w.isMute = true }) }
func (w *wire) mend() { w.change(func() { w.isCut, w.isMute = false, false }) }

type replies struct {
	wire *wire
	to   net.Conn
}

func (r replies) Write(p []byte) (int, error) {
	var isMute bool
	if r.wire.change(func() { isMute = r.wire.isMute }); isMute {
		return len(p), nil
	}
	return r.to.Write(p)
}

// statuses returns an option, and where it reports.
func statuses() (downlink.Option, chan error) {
	status := make(chan error, 100)
	return downlink.OnStatus(func(lost error) {
		select {
		case status <- lost:
		default:
		}
	}), status
}
