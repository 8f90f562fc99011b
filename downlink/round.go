package downlink

import (
	"errors"
	"fmt"

	"github.com/leatstream/leat/internal/agent/recon"
	"github.com/leatstream/leat/internal/agent/warp"
	"github.com/leatstream/leat/internal/wire"
)

// A round is all that was waiting when the last one had been answered, so that writes from
// many goroutines share one wait for the cluster.
//
// WARP has no reply to a command. But a node answers in order, and answers a @link only once the
// commands before it are stored and their events are on their way. That confirms them as a @sync
// would, at a cost that does not grow with the lane.
type round struct {
	requests []*request
	messages [][]byte
	// questions are the links and syncs that have yet to be answered.
	questions []question
	missing   map[address]error
	answered  chan struct{}
}

type question struct {
	address
	// opens is nil if the question only confirms.
	opens *lane
}

func (s *session) plan() *round {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := &round{requests: s.waiting, missing: map[address]error{}, answered: make(chan struct{})}
	s.round, s.waiting = r, nil

	for a := range s.unsettled {
		r.say(warp.Unlink, a)
		if l := s.lanes[a]; l != nil && l.kind == eventLane {
			r.ask(warp.Link, question{a, l})
		} else if l != nil {
			r.ask(warp.Sync, question{a, l})
		}
	}
	s.unsettled = map[address]struct{}{}

	written := map[address]bool{}
	for _, request := range r.requests {
		if a := request.address; s.lanes[a] == nil && !written[a] {
			r.ask(warp.Link, question{address: a}) // a command is dropped if its lane comes to be only after it
		}
		written[request.address] = true
	}
	for _, request := range r.requests {
		r.messages = append(r.messages, request.commands...)
	}
	for a := range written {
		if r.ask(warp.Link, question{address: a}); s.lanes[a] == nil {
			r.say(warp.Unlink, a)
		}
	}
	s.finishIfAnswered()
	return r
}

func (r *round) say(tag warp.Tag, a address) {
	r.messages = append(r.messages, a.message(tag, recon.Value{}))
}

func (r *round) ask(tag warp.Tag, q question) {
	r.say(tag, q.address)
	r.questions = append(r.questions, q)
}

// isAtFault reports whether the node must have closed the socket over one of a request's commands.
func (r *round) isAtFault(request *request, cause error) bool {
	for _, other := range r.requests {
		if other != request && len(other.commands) > 0 {
			return false
		}
	}
	return errors.Is(cause, ErrInvalid) || errors.Is(cause, ErrDenied)
}

func (s *session) receive(e warp.Envelope) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	a := address{e.Node, e.Lane}
	l, isLinked := s.links[a]
	switch {
	case e.Tag == warp.Event:
		if l != nil {
			s.drop(l, l.receive(e.Body))
		}
	case e.Tag == warp.Unlinked && isLinked:
		if delete(s.links, a); l != nil {
			s.drop(l, a.refusal(e.Body))
		}
	case s.round == nil || s.round.questions[0].address != a:
		return fmt.Errorf("it sent @%s for %s out of turn", e.Tag, a)
	default:
		s.answer(s.round.questions[0], e)
	}
	return nil
}

func (s *session) answer(q question, e warp.Envelope) {
	switch {
	case e.Tag == warp.Unlinked:
		err := q.refusal(e.Body)
		if q.opens != nil {
			s.drop(q.opens, err)
		}
		if !errors.Is(err, ErrDenied) { // the right to write is enough for a write
			s.round.missing[q.address] = err
		}
	case q.opens == nil:
		if _, isLinked := s.links[q.address]; !isLinked {
			s.links[q.address] = nil
		}
	case e.Tag == warp.Synced:
		s.drop(q.opens, q.opens.finishSync())
	default:
		s.links[q.address] = q.opens
		if q.opens.begin(); !q.opens.synced {
			return
		}
	}
	s.round.questions = s.round.questions[1:]
	s.finishIfAnswered()
}

func (s *session) finishIfAnswered() {
	r := s.round
	if len(r.questions) > 0 {
		return
	}
	for _, request := range r.requests {
		request.done <- r.missing[request.address]
	}
	close(r.answered)
	s.round = nil
}

// refusal explains the body of an @unlinked.
func (a address) refusal(body recon.Value) error {
	switch body.Tag() {
	case warp.NodeNotFound.Tag():
		return fmt.Errorf("%w %q; see `leat agent list`", ErrNodeNotFound, a.node)
	case warp.LaneNotFound.Tag():
		return fmt.Errorf("%w %q in the agent %q; see `leat agent list`", ErrLaneNotFound, a.lane, a.node)
	}
	return wire.Denied.Errorf("the token may not read %s; it needs the right to read the lane's topic", a)
}
