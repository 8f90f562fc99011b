package faultnet_test

import (
	"context"
	"errors"
	"io"
	"net"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/leatstream/leat/internal/faultnet"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// glimpse is how long a test looks for something that must never happen.
const glimpse = 30 * time.Millisecond

type pair struct {
	*faultnet.Network
	t              *testing.T
	caller, server *faultnet.Host
	address        string
	listener       net.Listener
}

func newPair(t *testing.T) *pair {
	p := &pair{Network: new(faultnet.Network), t: t}
	t.Cleanup(func() { p.must(p.Close()) })
	p.caller, p.server = p.NewHost(), p.NewHost()
	var err error
	p.address, err = p.server.Reserve(t.Context())
	p.must(err)
	p.listener, err = p.server.Listen(t.Context(), p.address)
	p.must(err)
	return p
}

func (p *pair) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *pair) connect() (dialled, accepted net.Conn) {
	p.t.Helper()
	dialled, err := p.caller.Dial(p.t.Context(), p.address)
	p.must(err)
	accepted, err = p.listener.Accept()
	p.must(err)
	p.t.Cleanup(func() { dialled.Close(); accepted.Close() })
	return dialled, accepted
}

func TestABlockHoldsBackOneDirectionUntilHealed(t *testing.T) {
	for _, blocked := range []string{"requests", "replies"} {
		t.Run(blocked, func(t *testing.T) {
			p := newPair(t)
			sender, receiver := p.connect()
			if blocked == "requests" {
				p.Block(p.caller, p.server)
			} else {
				p.Block(p.server, p.caller)
				sender, receiver = receiver, sender
			}
			_, err := receiver.Write([]byte{1})
			p.must(err)
			_, err = sender.Read([]byte{0})
			p.must(err)

			_, err = io.WriteString(sender, "late")
			p.must(errors.Join(err, sender.Close()))
			arrived := make(chan []byte)
			go func() {
				text, _ := io.ReadAll(receiver)
				arrived <- text
			}()
			select {
			case text := <-arrived:
				t.Fatalf("%q got through", text)
			case <-time.After(glimpse):
			}
			p.Heal()
			if text := <-arrived; string(text) != "late" {
				t.Errorf("got %q", text)
			}
		})
	}
}

func TestADeadHostRefusesUnlessItIsIsolated(t *testing.T) {
	p := newPair(t)
	dialled, _ := p.connect()
	p.server.Kill()
	if _, err := dialled.Read([]byte{0}); err == nil {
		t.Error("its connection is still open")
	}
	if _, err := p.caller.Dial(t.Context(), p.address); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("got %v", err)
	}
	p.Isolate(p.server)
	ctx, cancel := context.WithTimeout(t.Context(), glimpse)
	defer cancel()
	if _, err := p.caller.Dial(ctx, p.address); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestAPortIsKeptBetweenListeners(t *testing.T) {
	p := newPair(t)
	p.must(p.listener.Close())
	if other, err := net.Listen("tcp", p.address); err == nil {
		other.Close()
		t.Fatal("the port was free")
	}
	var err error
	p.listener, err = p.server.Listen(t.Context(), p.address)
	p.must(err)
	p.connect()
}
