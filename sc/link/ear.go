package link

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync/atomic"
	"syscall"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/mem"

	"github.com/leatstream/leat/internal/version"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// silence is how long a connection may carry no pulse before it is given up.
const silence = 3 * time.Second

// An Ear hears other nodes' pulses.
type Ear struct {
	// Self says who is listening, to each node that is called.
	Self   *Beacon
	Dialer wire.Dialer
	Pool   mem.BufferPool
	TLS    *tls.Config // nil in a cluster without credentials
}

// Dial returns a connection from this node to another.
func (e Ear) Dial(address string) (*grpc.ClientConn, error) {
	return wire.Dial(address, e.Dialer, e.Pool, append(wire.DialWith(e.TLS), grpc.WithPerRPCCredentials(sender{e.Self}))...)
}

// News is a pulse, or the lack of one.
type News struct {
	// Introduction is the node's latest, and nil if it is not heard. It is the same
	// pointer until it changes.
	Introduction *leatv1.Introduction
	// Stranger takes the place of Introduction if the node has no protocol in common with
	// this one. It is heard only to say so.
	Stranger *leatv1.Introduction
	// Refused says that the node's machine has answered that nothing listens there.
	Refused bool

	conn *grpc.ClientConn
}

// Hear reports each pulse from an address and each failure to get one, until ctx
// ends. Each attempt has a new connection: after a split, TCP can take minutes
// to revive an old one.
func (e Ear) Hear(ctx context.Context, address string, report func(News)) {
	for backoff := (wire.Backoff{}); ; {
		var refused atomic.Bool
		attempt := e
		attempt.Dialer = func(ctx context.Context, address string) (net.Conn, error) {
			socket, err := e.Dialer(ctx, address)
			refused.Store(errors.Is(err, syscall.ECONNREFUSED))
			return socket, err
		}
		conn, err := attempt.Dial(address)
		if err == nil && e.listen(ctx, conn, report) {
			backoff.Reset()
		}
		if ctx.Err() == nil {
			report(News{Refused: refused.Load()})
		}
		if err == nil {
			_ = conn.Close() // fails only if it is closed
		}
		if !backoff.Wait(ctx) {
			return
		}
	}
}

// listen returns when the stream breaks or falls silent.
func (e Ear) listen(ctx context.Context, conn *grpc.ClientConn, report func(News)) (heard bool) {
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	watchdog := time.AfterFunc(silence, giveUp)
	defer watchdog.Stop()

	stream, err := leatv1.NewPresenceClient(conn).Pulse(ctx, new(leatv1.PulseRequest))
	if err != nil {
		return false
	}
	for news := (News{conn: conn}); ; heard = true {
		pulse, err := stream.Recv()
		if err != nil {
			return heard
		}
		watchdog.Reset(silence)
		switch intro := pulse.GetIntroduction(); {
		case intro == nil:
		case version.Compatible(intro.GetNode().GetVersion(), e.Self.Introduction().GetNode().GetVersion()):
			news.Introduction = intro
		default:
			news.Stranger = intro
		}
		report(news)
	}
}
