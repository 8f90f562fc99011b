package agent

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/leatstream/leat/internal/agent/state"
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
	// hearing also ends once the client has left, so that no answer is worth waiting for.
	hearing context.Context
	pace    func(message io.Reader) io.Reader

	socket *socket
	inbox  *inbox
	outbox *outbox
	queue  *state.Queue
	links  map[target]*link
	// typeDeleted is raised when some of the links may have ended with their type.
	typeDeleted wire.Signal
}

func (s *server) serveSocket(w http.ResponseWriter, r *http.Request) {
	life, end := context.WithCancelCause(r.Context())
	defer end(nil)
	socket, err := upgrade(w, r, s.Stall, func() { end(wire.TooSlow.Errorf("the client took less than %d KiB in %s", pieceBytes>>10, s.Stall)) })
	if err != nil {
		return
	}
	c := &session{
		server: s, life: life, end: end, pace: func(message io.Reader) io.Reader { return limit.Paced(w, r, message) },
		socket: socket, inbox: newInbox(), outbox: newOutbox(s.Host), queue: s.store.NewQueue(s.QueueBytes), links: map[target]*link{}, typeDeleted: wire.NewSignal(),
	}
	defer context.AfterFunc(s.Draining, func() { end(context.Cause(s.Draining)) })()
	defer s.sessions.enter(c)()

	if cause := c.run(r.Context()); !errors.Is(cause, errHungUp) {
		s.meters.closes.WithLabelValues(wire.ReasonName(cause)).Inc()
		if s.Draining.Err() == nil {
			s.warning.Do(func() { s.Logger.Warn("closed a WARP socket", "caller", r.RemoteAddr, "error", forLog(cause)) })
		}
	}
}

// forLog leaves out what a client has sent, which may have a token.
func forLog(cause error) string {
	if errors.Is(cause, wire.Invalid) {
		return "a message was not valid, and the client has been told why"
	}
	return cause.Error()
}

// run returns why the session has ended. The commands that it took are stored first, unless
// request ends.
func (s *session) run(request context.Context) (cause error) {
	var reading, working sync.WaitGroup
	hearing, deafen := context.WithCancel(s.life)
	defer deafen()
	s.hearing = hearing
	reading.Go(func() {
		small := make([]byte, smallBytes)
		s.inbox.fill(s.life, func() (message, error) { return s.receive(small) })
		if s.inbox.err == nil {
			deafen()
		}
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

	defer context.AfterFunc(s.Draining, func() {
		if request.Err() == nil { // or else the node has cut it off
			s.socket.line.cutOffIn(partingTime)
		}
	})()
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
	case wire.Passing(cause) && !errors.Is(cause, wire.TopicNotFound), errors.Is(cause, wire.TooSlow):
		return websocket.StatusTryAgainLater
	default:
		return websocket.StatusInternalError
	}
}

func (s *session) write() {
	for {
		select {
		case <-s.queue.Ready():
			if s.socket.send(s.queue) != nil {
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
			if err := s.actOnBurst(m); err != nil {
				return err
			}
		case <-s.typeDeleted:
			s.forgetEnded()
		case <-overflowed:
			if overflowed = nil; errors.Is(s.queue.Err(), state.ErrOverflow) {
				return errBehind
			}
		case <-s.life.Done():
			return context.Cause(s.life)
		}
	}
}

// actOnBurst acts on a message and on those that wait behind it, which spares each a select.
func (s *session) actOnBurst(m message) error {
	for waiting := len(s.inbox.messages); ; waiting-- {
		err := s.act(m)
		if s.inbox.done(m); err != nil || waiting == 0 || s.life.Err() != nil {
			return err
		}
		m = <-s.inbox.messages
	}
}
