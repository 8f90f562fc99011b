package store

import (
	"context"
	"slices"

	"github.com/hashicorp/raft"

	"github.com/leatstream/leat/internal/wire"
)

const (
	// catchUpRounds is two because the first may be long, and the second then shows
	// that the newcomer and a quorum are both still there.
	catchUpRounds = 2
	// answerTimeout bounds the wait for members that should already be caught up,
	// since updates wait behind it.
	answerTimeout = 3 * raftTimeout
)

// Members returns the members as this one knows them, at their latest addresses.
func (s *Store) Members() (members []Member) {
	for _, server := range s.roster.servers() {
		members = append(members, s.roster.member(server))
	}
	return members
}

// AddMember makes m a voter, or records its new address; m.Voter is ignored. A new
// member has no vote until it has caught up, and stays so if ctx ends first. Only
// the leader can add one, and the call may be repeated.
func (s *Store) AddMember(ctx context.Context, m Member) error {
	s.roster.locate(m.id(), m.Address) // the quorum may need it before anything can commit
	sp, err := s.leading(ctx)
	if err != nil {
		return err
	}
	if server, _ := s.roster.server(m.id()); server.Address != m.raftAddress() {
		// This leaves a voter its vote.
		err := s.inTurn(ctx, func() error {
			return s.outcome(s.raft.AddNonvoter(m.id(), m.raftAddress(), 0, enqueueTimeout).Error())
		})
		if err != nil {
			return err
		}
	}
	if server, _ := s.roster.server(m.id()); server.Suffrage == raft.Voter {
		return s.confirm(ctx, sp)
	}
	return s.promote(ctx, sp, m)
}

// promote cannot lose the quorum: one more voter raises it by one at most.
func (s *Store) promote(ctx context.Context, sp *spell, m Member) error {
	for range catchUpRounds {
		if _, err := s.rollCall(ctx, sp, []raft.ServerID{m.id()}, 1); err != nil {
			return err
		}
	}
	return s.inTurn(ctx, func() error {
		server, found := s.roster.server(m.id())
		if !found {
			return wire.Unavailable.Errorf("node %d was removed from the controllers while it caught up", m.NodeID)
		}
		return s.outcome(s.raft.AddVoter(server.ID, server.Address, 0, enqueueTimeout).Error())
	})
}

// RemoveMember takes m out of the group, unless too few of the remaining voters
// answer to make a quorum. Only the leader can, and it cannot remove itself. The
// call may be repeated.
func (s *Store) RemoveMember(ctx context.Context, m Member) error {
	sp, err := s.leading(ctx)
	if err != nil {
		return err
	}
	if m.id() == s.roster.self.id() {
		return wire.Invalid.Errorf("node %d leads the controllers and cannot remove itself: hand over first", m.NodeID)
	}
	return s.inTurn(ctx, func() error {
		if _, found := s.roster.server(m.id()); !found {
			return s.confirm(ctx, sp)
		}
		others := slices.DeleteFunc(s.roster.otherVoters(), func(id raft.ServerID) bool { return id == m.id() })
		soon, cancel := context.WithTimeoutCause(ctx, answerTimeout,
			wire.Unavailable.Errorf("without node %d they would have no quorum, so start those that are down first", m.NodeID))
		defer cancel()
		if _, err := s.rollCall(soon, sp, others, (len(others)+1)/2); err != nil {
			return err
		}
		return s.outcome(s.raft.RemoveServer(m.id(), 0, enqueueTimeout).Error())
	})
}

// HandOver passes the lead to another voter, and returns once that one leads. It
// does nothing unless this member leads and there is another.
func (s *Store) HandOver(ctx context.Context) error {
	if s.raft.State() != raft.Leader || s.roster.soleVoter() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	sp, err := s.leading(ctx)
	if err != nil {
		return err
	}
	return s.inTurn(ctx, func() error {
		// Raft's own choice may be a member that has died since the last entry.
		alive, err := s.rollCall(ctx, sp, s.roster.otherVoters(), 1)
		if err != nil {
			return err
		}
		heir, _ := s.roster.server(alive[0])
		if err := s.raft.LeadershipTransferToServer(heir.ID, heir.Address).Error(); err != nil {
			return wire.Unavailable.Errorf("the controller could not hand over its lead: %v", err)
		}
		return s.awaitLeader(ctx)
	})
}

// awaitLeader keeps a member that has stepped down from leaving before it has voted.
func (s *Store) awaitLeader(ctx context.Context) error {
	for {
		_, known, changed := s.Leader()
		if known {
			return nil
		}
		select {
		case <-changed:
		case <-s.running.Done():
			return s.stopped()
		case <-ctx.Done():
			return unconfirmed(ctx)
		}
	}
}

// rollCall commits a new entry, and returns those of some members that hold it as
// soon as there are enough of them.
func (s *Store) rollCall(ctx context.Context, sp *spell, among []raft.ServerID, enough int) ([]raft.ServerID, error) {
	entry := match{sp.term, s.raft.LastIndex() + 1}
	if err := s.awaitBarrier(ctx, sp); err != nil {
		return nil, err
	}
	for {
		advanced := s.transport.advanced.next()
		if holders := s.transport.holders(among, entry); len(holders) >= enough {
			return holders, nil
		}
		select {
		case <-advanced:
		case <-sp.ctx.Done():
			return nil, s.notLeader()
		case <-ctx.Done():
			return nil, unconfirmed(ctx)
		}
	}
}
