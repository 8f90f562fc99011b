package downlink

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/leatstream/leat/internal/agent/warp"
	"github.com/leatstream/leat/internal/wire"
)

// partingTime is how long the node's reason may take to come, once the socket cannot be written.
const partingTime = time.Second

var errBroken = wire.Unavailable.Errorf("the connection to the node has broken")

// run keeps a session going until the client is closed, or its token is refused.
func (c *Client) run(socket *websocket.Conn) error {
	var backoff wire.Backoff
	var lost error
	caughtUp := func() {
		if backoff.Reset(); lost != nil {
			lost = nil
			c.onStatus(nil)
		}
	}
	for {
		err := c.converse(socket, caughtUp)
		if lost == nil && c.life.Err() == nil {
			lost = err
			c.onStatus(err)
		}
		for socket = nil; socket == nil; {
			if c.expire(err); !backoff.Wait(c.life) {
				return context.Cause(c.life)
			}
			if socket, err = c.dial(c.life); errors.Is(err, ErrDenied) {
				return err
			}
		}
	}
}

// A session is the life of one socket. One goroutine reads it, and another sends it a round at a time.
type session struct {
	*Client
	socket *websocket.Conn
	// silence ends the session, unless it is put off.
	silence *time.Timer

	// links has what the node says is linked, with nil for a link that only confirms a write.
	links map[address]*lane
	round *round
}

// converse returns why the socket has broken.
func (c *Client) converse(socket *websocket.Conn, caughtUp func()) error {
	ctx, end := context.WithCancelCause(c.life)
	s := &session{Client: c, socket: socket, links: map[address]*lane{}}
	s.silence = time.AfterFunc(c.timeout, func() { end(wire.Unavailable.Errorf("the node has been silent for %s", c.timeout)) })
	defer s.silence.Stop()

	var reading sync.WaitGroup
	reading.Go(func() { end(s.read(ctx)) })
	for s.next(ctx) {
		caughtUp()
		if !s.await(ctx, c.work) {
			break
		}
	}
	defer time.AfterFunc(partingTime, func() { end(errBroken) }).Stop()
	reading.Wait()
	_ = socket.CloseNow() // it has failed already

	cause := context.Cause(ctx)
	s.abandon(cause)
	return cause
}

// next sends a round, and reports whether it was answered.
func (s *session) next(ctx context.Context) bool {
	r := s.plan()
	for _, message := range r.messages {
		if s.socket.Write(ctx, websocket.MessageText, message) != nil {
			return false
		}
		s.silence.Reset(s.timeout)
	}
	return s.await(ctx, r.answered)
}

// await pings the node until there is a signal, and reports false if the socket breaks first.
func (s *session) await(ctx context.Context, signal <-chan struct{}) bool {
	for {
		select {
		case <-signal:
			return true
		case <-ctx.Done():
			return false
		case <-time.After(s.timeout / 3):
			if s.socket.Ping(ctx) != nil {
				return false
			}
			s.silence.Reset(s.timeout)
		}
	}
}

func (s *session) read(ctx context.Context) error {
	for {
		_, message, err := s.socket.Read(ctx)
		if err != nil {
			return explainEnd(err)
		}
		s.silence.Reset(s.timeout)
		e, err := warp.Parse(message)
		if err == nil {
			err = s.receive(e)
		}
		if err != nil {
			return wire.Unavailable.Errorf("the node does not speak WARP as leat does: %v", err)
		}
	}
}

// explainEnd gives the reason that the node has closed a socket with.
func explainEnd(err error) error {
	closing, ok := errors.AsType[websocket.CloseError](err)
	switch {
	case !ok:
		return errBroken
	case closing.Code == websocket.StatusPolicyViolation:
		return wire.Denied.Errorf("%s", closing.Reason)
	case closing.Code == websocket.StatusInvalidFramePayloadData, closing.Code == websocket.StatusMessageTooBig:
		return wire.Invalid.Errorf("%s", closing.Reason)
	}
	return wire.Unavailable.Errorf("the node has closed the connection: %s", closing.Reason)
}

// abandon leaves the lanes, and what can safely be asked again, to the next session.
func (s *session) abandon(cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for a, l := range s.lanes {
		l.interrupt()
		s.unsettled[a] = struct{}{}
	}
	if s.round == nil {
		return
	}
	for _, r := range s.round.requests {
		switch {
		case len(r.commands) == 0:
			s.waiting = append(s.waiting, r)
		case s.round.isAtFault(r, cause):
			r.done <- cause
		default:
			r.done <- &unsureError{r.address, cause}
		}
	}
}
