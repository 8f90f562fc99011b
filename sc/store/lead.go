package store

import (
	"context"
	"iter"
	"time"

	"github.com/hashicorp/raft"

	"github.com/leatstream/leat/internal/wire"
)

// A spell is a term in which this member leads, from when it has applied the
// entries of all earlier terms.
type spell struct {
	ctx  context.Context // ends with the spell
	term uint64
	// asks takes those who wait for the next barrier, each with room for the answer.
	asks chan chan<- error
}

// followLeadership starts and ends the spells.
func (s *Store) followLeadership() {
	end := func() {}
	for {
		select {
		case leads := <-s.raft.LeaderCh(): // true twice means that there was a gap
			if end(); leads {
				end = s.startSpell()
			}
		case <-s.running.Done():
			return
		}
	}
}

func (s *Store) startSpell() context.CancelFunc {
	ctx, end := context.WithCancel(s.running)
	sp := &spell{ctx, s.raft.CurrentTerm(), make(chan chan<- error)}
	s.workers.Go(func() {
		for s.barrier(sp) != nil {
			if !s.roster.leads(sp.term) || ctx.Err() != nil {
				return
			}
		}
		s.spell.Store(sp)
		s.roster.changed.raise()
		s.shareBarriers(sp)
	})
	return end
}

// barrier commits an entry, which proves that no later leader had been elected
// when it was called. Raft's cheaper VerifyLeader does not: it counts non-voters,
// and replies to earlier requests.
func (s *Store) barrier(sp *spell) error {
	s.barring.RLock()
	defer s.barring.RUnlock()
	if s.raft.Barrier(enqueueTimeout).Error() != nil || s.raft.CurrentTerm() != sp.term {
		return s.notLeader()
	}
	return nil
}

// shareBarriers answers with one barrier all who asked before it was issued.
func (s *Store) shareBarriers(sp *spell) {
	for {
		var waiting []chan<- error
		select {
		case first := <-sp.asks:
			waiting = append(waiting, first)
		case <-sp.ctx.Done():
			return
		}
		for more := true; more; {
			select {
			case next := <-sp.asks:
				waiting = append(waiting, next)
			default:
				more = false
			}
		}
		err := s.barrier(sp)
		for _, answer := range waiting {
			answer <- err
		}
	}
}

// awaitBarrier returns nil once a barrier issued after the call is committed in the spell.
func (s *Store) awaitBarrier(ctx context.Context, sp *spell) error {
	answer := make(chan error, 1)
	for asks := sp.asks; ; {
		select {
		case asks <- answer:
			asks = nil
		case err := <-answer:
			return err
		case <-sp.ctx.Done():
			return s.notLeader()
		case <-ctx.Done():
			return unconfirmed(ctx)
		}
	}
}

// confirm returns nil if the spell had not been overtaken when it was called.
func (s *Store) confirm(ctx context.Context, sp *spell) error {
	if s.roster.soleVoter() {
		return nil
	}
	return s.awaitBarrier(ctx, sp)
}

// leading returns the current spell. It waits only while a new leader applies its log.
func (s *Store) leading(ctx context.Context) (*spell, error) {
	for {
		changed := s.roster.changed.next()
		if sp := s.currentSpell(); sp != nil {
			return sp, nil
		}
		if s.raft.State() != raft.Leader {
			return nil, s.notLeader()
		}
		select {
		case <-changed:
		case <-time.After(raftTimeout / 10): // raft says that nobody leads before its state does
		case <-s.running.Done():
			return nil, s.stopped()
		case <-ctx.Done():
			return nil, unconfirmed(ctx)
		}
	}
}

func (s *Store) currentSpell() *spell {
	if sp := s.spell.Load(); sp != nil && sp.ctx.Err() == nil && s.roster.leads(sp.term) {
		return sp
	}
	return nil
}

// awaitSpell returns a spell other than the last, or nil once ctx or the store ends.
func (s *Store) awaitSpell(ctx context.Context, last *spell) *spell {
	for ctx.Err() == nil && s.running.Err() == nil {
		changed := s.roster.changed.next()
		if sp := s.currentSpell(); sp != nil && sp != last {
			return sp
		}
		select {
		case <-changed:
		case <-s.running.Done():
		case <-ctx.Done():
		}
	}
	return nil
}

// Lead yields a context for each spell as leader, once the log is applied. The
// context ends with the spell or with ctx, and the sequence with ctx or the store.
func (s *Store) Lead(ctx context.Context) iter.Seq[context.Context] {
	return func(yield func(context.Context) bool) {
		for sp := s.awaitSpell(ctx, nil); sp != nil; sp = s.awaitSpell(ctx, sp) {
			during, end := context.WithCancel(ctx)
			context.AfterFunc(sp.ctx, end)
			if !yield(during) {
				return
			}
		}
	}
}

// Leader returns the member that this one takes for the leader, which may be itself.
// The channel is closed when the answer may have changed.
func (s *Store) Leader() (leader Member, known bool, changed <-chan struct{}) {
	changed = s.roster.changed.next()
	_, id := s.raft.LeaderWithID()
	if id == "" {
		return Member{}, false, changed
	}
	server, _ := s.roster.server(id)
	server.Suffrage = raft.Voter // even if this member's log does not say so yet
	return s.roster.member(server), true, changed
}

// Read returns a view with every update that had returned, on any member, when it
// was called. Only the leader can; the others return wire.NotLeader.
func (s *Store) Read(ctx context.Context) (View, error) {
	if s.spell.Load() != nil && s.roster.soleVoter() {
		return s.View(), nil // also after a failed write, as nobody else can write
	}
	sp, err := s.leading(ctx)
	if err == nil {
		err = s.confirm(ctx, sp)
	}
	if err != nil {
		return View{}, err
	}
	return s.View(), nil
}

func (s *Store) notLeader() error {
	if s.running.Err() != nil {
		return s.stopped()
	}
	return wire.NotLeader.Errorf("node %d does not lead the controllers: try again", s.roster.self.NodeID)
}

func (s *Store) stopped() error {
	return wire.Unavailable.Errorf("the controller has stopped: %v", context.Cause(s.running))
}

func unconfirmed(ctx context.Context) error {
	return wire.Unavailable.Errorf("the other controllers did not answer in time: %v", context.Cause(ctx))
}
