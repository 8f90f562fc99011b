package agent

import (
	"crypto/subtle"

	"github.com/leatstream/leat/internal/agent/recon"
	"github.com/leatstream/leat/internal/agent/warp"
	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/wire"
)

// unclaimedBytes is what a parsed message may take without a share of the node's budget.
const unclaimedBytes = 1 << 20

// act does what a message asks. An error closes the socket.
func (s *session) act(m message) error {
	e, done, err := s.parse(m.text)
	if err != nil {
		return err
	}
	t := target{e.Node, e.Lane}
	if e.Tag == warp.Command {
		defer done()
		return s.command(t, e.Body, m.came)
	}
	done() // these may wait for long, and keep no body
	switch e.Tag {
	case warp.Link:
		return s.link(t, m.came, s.queue.Link)
	case warp.Sync:
		return s.link(t, m.came, s.queue.Sync)
	case warp.Unlink:
		s.queue.AwaitSync(t.node, t.lane)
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

// parse first waits for memory, if the message may need much. Call done once its body is let go.
func (s *session) parse(text string) (e warp.Envelope, done func(), err error) {
	done = func() {}
	if len(text) > smallBytes {
		if need := recon.Footprint(text); need > unclaimedBytes {
			if err := s.parsing.Acquire(s.life, need); err != nil {
				return e, nil, err
			}
			done = func() { s.parsing.Release(need) }
		}
	}
	if e, err = warp.Parse(text); err != nil {
		done()
		return e, nil, wire.Invalid.Errorf("%v", err)
	}
	return e, done, nil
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
