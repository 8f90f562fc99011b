package spu

import (
	"context"
	"slices"
	"time"

	"google.golang.org/grpc"

	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/spu/replica"
)

const (
	beatInterval = time.Second
	// slowestLink, in bytes a second, is how long an envelope may take beyond the
	// usual silence. One that could need a second or more is announced.
	slowestLink = 1 << 20
)

var errSilent = wire.Unavailable.Errorf("the other node has said nothing for %s", replica.Silence)

// A peer is a node to link to.
type peer struct {
	id      int32
	address string
}

// dialers has a way to stop each goroutine that keeps up a link.
type dialers map[peer]context.CancelFunc

// follow keeps a dialer for each SPU with a higher ID. The others dial this one.
func (d dialers) follow(ctx context.Context, s *SPU, nodes []*leatv1.Node) {
	wanted := map[peer]bool{}
	for _, node := range nodes {
		if node.GetId() > s.self.GetNodeId() && slices.Contains(node.GetRoles(), leatv1.Role_ROLE_SPU) &&
			node.GetState() != leatv1.NodeState_NODE_STATE_VACANT {
			wanted[peer{node.GetId(), node.GetAddress()}] = true
		}
	}
	for p, stop := range d {
		if !wanted[p] {
			stop()
			delete(d, p)
		}
	}
	for p := range wanted {
		if d[p] == nil {
			ctx, stop := context.WithCancel(ctx)
			d[p] = stop
			s.spawn(func() { s.keepLinked(ctx, p) })
		}
	}
}

func (s *SPU) keepLinked(ctx context.Context, p peer) {
	for backoff := (wire.Backoff{}); ; {
		began := time.Now()
		err := s.dial(ctx, p)
		if time.Since(began) > beatInterval {
			s.cfg.Logger.Debug("the link to a node has ended", "node", p.id, "error", err)
			backoff.Reset()
		}
		if !backoff.Wait(ctx) {
			return
		}
	}
}

// dial makes a new connection each time, since the last may lead into a void.
func (s *SPU) dial(ctx context.Context, p peer) error {
	conn, err := s.cfg.Dial(p.address)
	if err != nil {
		return err
	}
	defer conn.Close()
	stream, err := leatv1.NewReplicationClient(conn).Link(ctx)
	if err != nil {
		return err
	}
	return s.converse(ctx, stream, func(id int32) bool { return id == p.id })
}

// Link serves a link that another node has dialled.
func (s *SPU) Link(stream grpc.BidiStreamingServer[leatv1.Envelope, leatv1.Envelope]) error {
	if err := auth.Authorize(stream.Context(), auth.Peer, ""); err != nil {
		return err
	}
	if !s.started.Load() {
		return errStarting
	}
	return s.converse(stream.Context(), stream, func(id int32) bool { return id < s.self.GetNodeId() })
}

// A linkStream is either end of a link.
type linkStream interface {
	SendMsg(any) error
	RecvMsg(any) error
}

// converse runs a link until it breaks or falls silent. Its two halves may be
// blocked in the stream, and end when the caller ends that.
func (s *SPU) converse(ctx context.Context, stream linkStream, expected func(node int32) bool) error {
	ctx, end := s.within(ctx)
	defer end(nil)
	silence := time.AfterFunc(replica.Silence, func() { end(errSilent) })
	defer silence.Stop()
	if err := stream.SendMsg(&leatv1.Envelope{Greeting: s.self}); err != nil {
		return err
	}
	s.spawn(func() {
		wake := wire.NewSignal()
		link, err := s.greet(stream, expected, wake)
		if err == nil {
			defer link.Close()
			s.spawn(func() { end(s.send(ctx, stream, link, wake)) })
			err = s.receive(ctx, stream, link, silence)
		}
		end(err)
	})
	<-ctx.Done()
	return context.Cause(ctx)
}

func (s *SPU) greet(stream linkStream, expected func(node int32) bool, wake wire.Signal) (*replica.Link, error) {
	var first leatv1.Envelope
	if err := stream.RecvMsg(&first); err != nil {
		return nil, err
	}
	other := first.GetGreeting()
	if other.GetClusterId() != s.self.GetClusterId() || other.GetNodeId() <= 0 || !expected(other.GetNodeId()) {
		return nil, wire.WrongIdentity.Errorf("node %d did not expect node %d of that cluster", s.self.GetNodeId(), other.GetNodeId())
	}
	return s.replicas.Connect(other.GetNodeId(), other.GetIncarnation(), wake.Raise)
}

func (s *SPU) send(ctx context.Context, stream linkStream, link *replica.Link, wake wire.Signal) error {
	beats := time.NewTicker(beatInterval)
	defer beats.Stop()
	for {
		for envelope, batches := link.Collect(); envelope != nil; envelope, batches = link.Collect() {
			if batches.Len() > 0 {
				s.cfg.Cores.NoteWrite()
			}
			if size := batches.Len(); size >= slowestLink {
				_ = stream.SendMsg(&leatv1.Envelope{NextBytes: int64(size)}) // the next one fails too
			}
			if err := stream.SendMsg(&wire.Outgoing{Message: envelope, Batches: batches}); err != nil {
				return err
			}
		}
		select {
		case <-wake:
		case <-beats.C:
			if err := stream.SendMsg(&leatv1.Envelope{}); err != nil {
				return err
			}
		case <-link.Done():
			return wire.Unavailable.Errorf("the link has been superseded")
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (s *SPU) receive(ctx context.Context, stream linkStream, link *replica.Link, silence *time.Timer) error {
	defer silence.Stop()
	for {
		envelope := &leatv1.Envelope{}
		in := &wire.Incoming{Message: envelope, Pool: s.cfg.Pool}
		err := stream.RecvMsg(in)
		if err == nil {
			silence.Stop() // a wait for this node's disk is not the other's silence
			if len(in.Batches) > 0 {
				s.cfg.Cores.NoteWrite()
			}
			err = link.Receive(ctx, envelope, in.Batches)
		}
		in.Release()
		if err != nil {
			return err
		}
		silence.Reset(replica.Silence + time.Duration(min(envelope.GetNextBytes(), wire.MaxRequestSize)/slowestLink)*time.Second)
	}
}
