package agent

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/leatstream/leat/internal/agent/recon"
	"github.com/leatstream/leat/internal/agent/spec"
	"github.com/leatstream/leat/internal/agent/state"
	"github.com/leatstream/leat/internal/agent/warp"
	"github.com/leatstream/leat/internal/limit"
	"github.com/leatstream/leat/internal/wire"
)

// A link is what a session holds for one of its queue's links.
type link struct {
	unsubscribe func()
	listener    *listener // of a command lane
}

// link answers a @link or a @sync, after the session's earlier commands have been stored. A
// mere @link waits for the fold too, or it would be told of old changes.
func (s *session) link(t target, came time.Time, open func(node, lane string) error) error {
	if s.hearing.Err() != nil {
		return nil
	}
	came, err := s.outbox.settle(s.hearing, came)
	if err != nil {
		return s.unlessDeaf(err)
	}
	err = s.read(s.hearing, t, came, func(a state.Address) error { return s.hold(t, a, came) }, func() error {
		return cmp.Or(open(t.node, t.lane), s.links[t].listener.err()) // a tap that failed just now saw no link to end
	})
	if err == nil {
		return nil
	}
	s.forget(t)
	var why recon.Value
	switch {
	case errors.Is(err, state.ErrClosed):
		return nil
	case errors.Is(err, state.ErrNoNode):
		why = warp.NodeNotFound
	case errors.Is(err, state.ErrNoLane):
		why = warp.LaneNotFound
	case !errors.Is(err, wire.Denied):
		return s.unlessDeaf(err)
	}
	s.reply(warp.Envelope{Tag: warp.Unlinked, Node: t.node, Lane: t.lane, Body: why})
	return nil
}

// unlessDeaf lets the commands that follow a link be stored, once nobody waits for its answer.
func (s *session) unlessDeaf(err error) error {
	if s.hearing.Err() != nil {
		return nil
	}
	return err
}

// hold takes what a link needs. It may have held it for a lane whose type was then deleted.
func (s *session) hold(t target, a state.Address, came time.Time) (err error) {
	t = target{strings.Clone(t.node), a.Lane.Name}
	l := s.links[t]
	if l == nil {
		l = new(link)
		if l.unsubscribe, err = limit.Subscribe(s.life); err != nil {
			return err
		}
		s.links[t] = l
	}
	defer l.listener.leave() // only after joining again, so that nothing is missed
	if l.listener = nil; a.Lane.Kind == spec.Command {
		l.listener, err = s.taps.listen(s.hearing, a.Lane.Topic, came, func(cause error) {
			if s.queue.Has(t.node, t.lane) {
				s.end(cause)
			}
		})
	}
	return err
}

func (s *session) forget(t target) {
	if l := s.links[t]; l != nil {
		l.unsubscribe()
		l.listener.leave()
		delete(s.links, t)
	}
}

func (s *session) forgetEnded() {
	for t := range s.links {
		if !s.queue.Has(t.node, t.lane) {
			s.forget(t)
		}
	}
}
