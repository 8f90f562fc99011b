package agent

import (
	"cmp"
	"context"
	"crypto/subtle"
	"errors"
	"io"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/leatstream/leat/internal/agent/state"
	"github.com/leatstream/leat/internal/agent/warp"
	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/limit"
	"github.com/leatstream/leat/internal/wire"
)

// partingTime is how long a node that is stopping waits for a client to take the reason.
const partingTime = time.Second

// A session is one client's socket. One goroutine reads it, one writes it, one watches for
// commands that fail, and the request's own acts on the messages in order.
type session struct {
	*server
	// life has the caller, and ends with the reason for closing the socket.
	life context.Context
	end  context.CancelCauseFunc
	pace func(message io.Reader) io.Reader

	socket *socket
	inbox  *inbox
	outbox *outbox
	queue  *state.Queue
	links  map[target]*link
	// deaf is set once nothing more can be read, so that no answer is worth waiting for.
	deaf atomic.Bool
}

func (s *server) serveSocket(w http.ResponseWriter, r *http.Request) {
	socket, err := upgrade(w, r, s.Stall)
	if err != nil {
		return
	}
	c := &session{server: s, socket: socket, inbox: newInbox(), outbox: newOutbox(s.Host), queue: s.store.NewQueue(s.QueueBytes), links: map[target]*link{}}
	c.pace = func(message io.Reader) io.Reader { return limit.Paced(w, r, message) }
	c.life, c.end = context.WithCancelCause(r.Context())
	defer context.AfterFunc(s.Draining, func() { c.end(context.Cause(s.Draining)) })()
	defer s.sessions.enter(c)()

	if cause := c.run(r.Context()); !errors.Is(cause, errHungUp) {
		s.meters.closes.WithLabelValues(wire.ReasonName(cause)).Inc()
		if s.Draining.Err() == nil {
			s.warning.Do(func() { s.Logger.Warn("closed a WARP socket", "caller", r.RemoteAddr, "error", cause) })
		}
	}
}

// run returns why the session has ended. The commands that it took are stored first, unless
// request ends.
func (s *session) run(request context.Context) (cause error) {
	var reading, working sync.WaitGroup
	reading.Go(func() {
		small := make([]byte, smallBytes)
		s.inbox.fill(s.life, func() (message, error) { return s.receive(small) })
		s.deaf.Store(s.inbox.err == nil)
	})
	working.Go(s.write)
	working.Go(func() { s.end(s.outbox.watch(s.life)) })
	defer context.AfterFunc(s.life, s.queue.Close)()

	s.end(s.work())
	s.queue.Close()
	for t := range s.links {
		s.forget(t)
	}
	cause = context.Cause(s.life)
	if err := s.outbox.close(request); err != nil && errors.Is(cause, errHungUp) {
		cause = err
	}

	defer context.AfterFunc(s.Draining, func() { s.socket.line.cutOffIn(partingTime) })()
	working.Wait()
	_ = s.socket.Close(s.closeCode(cause), cause.Error()) // the client may have gone
	reading.Wait()
	for m := range s.inbox.messages {
		s.inbox.done(m)
	}
	return cause
}

func (s *session) closeCode(cause error) websocket.StatusCode {
	switch {
	case errors.Is(cause, errHungUp):
		return websocket.StatusNormalClosure
	case errors.Is(cause, context.Cause(s.Draining)):
		return websocket.StatusGoingAway
	case errors.Is(cause, wire.Denied), errors.Is(cause, wire.Unauthenticated):
		return websocket.StatusPolicyViolation
	case errors.Is(cause, wire.Invalid):
		return websocket.StatusInvalidFramePayloadData
	case errors.Is(cause, wire.TooLarge):
		return websocket.StatusMessageTooBig
	case wire.Passing(cause), errors.Is(cause, wire.TooSlow):
		return websocket.StatusTryAgainLater
	default:
		return websocket.StatusInternalError
	}
}

func (s *session) write() {
	for {
		select {
		case <-s.queue.Ready():
			if err := s.socket.send(s.queue); errors.Is(err, os.ErrDeadlineExceeded) {
				s.end(wire.TooSlow.Errorf("the client took less than %d KiB in %s", pieceBytes>>10, s.Stall))
			} else if err != nil {
				s.queue.Close() // the reader will fail too, after the commands that have come
			}
		case <-s.queue.Done():
			return
		}
	}
}

// work returns once there is a reason to close the socket.
func (s *session) work() error {
	for overflowed := s.queue.Done(); ; {
		select {
		case m, open := <-s.inbox.messages:
			if !open {
				return cmp.Or(s.inbox.err, errHungUp)
			}
			err := s.act(m)
			if s.inbox.done(m); err != nil {
				return err
			}
		case <-overflowed:
			if overflowed = nil; errors.Is(s.queue.Err(), state.ErrOverflow) {
				return errBehind
			}
		case <-s.life.Done():
			return context.Cause(s.life)
		}
	}
}

func (s *session) act(m message) error {
	e, err := warp.Parse(m.text)
	if err != nil {
		return wire.Invalid.Errorf("%v", err)
	}
	t := target{e.Node, e.Lane}
	switch e.Tag {
	case warp.Command:
		return s.command(t, e.Body, m.came)
	case warp.Link:
		return s.link(t, m.came, s.queue.Link)
	case warp.Sync:
		return s.link(t, m.came, s.queue.Sync)
	case warp.Unlink:
		s.queue.Unlink(t.node, t.lane)
		s.forget(t)
	case warp.Auth:
		s.authenticate(e.Body.Get("token").Text())
	case warp.Deauth:
		return s.deauthenticate()
	default:
		return wire.Invalid.Errorf("@%s is for a server to send; a client sends @link, @sync, @unlink and @command", e.Tag)
	}
	return nil
}

// authenticate grants nothing: a socket has the rights of the token that opened it.
func (s *session) authenticate(token string) {
	reply := warp.Authed
	if own := auth.Token(s.life); own != "" && subtle.ConstantTimeCompare([]byte(token), []byte(own)) == 0 {
		reply = warp.Deauthed
	}
	s.reply(warp.Envelope{Tag: reply})
}

func (s *session) deauthenticate() error {
	if auth.Token(s.life) != "" {
		return wire.Unauthenticated.Errorf("the client has given up its token, without which there is no socket")
	}
	s.reply(warp.Envelope{Tag: warp.Deauthed})
	return nil
}

func (s *session) reply(e warp.Envelope) { s.queue.Send(string(warp.Append(nil, e))) }
