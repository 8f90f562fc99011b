package store

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/hashicorp/raft"

	"github.com/leatstream/leat/internal/wire"
)

// enqueueTimeout bounds the wait for raft to accept a proposal.
const enqueueTimeout = 5 * time.Second

// Update has decide fill a transaction from the latest view, and commits it. If a
// guard fails it asks again, so decide must have no other effect. Nothing is
// logged if decide fails or writes nothing.
//
// Only the leader can update; the others return wire.NotLeader. A refusal or an
// empty decision is returned only once the view is known to have been the latest.
//
// Only after a wire.OutcomeUnknown may a failed update have taken effect.
func (s *Store) Update(ctx context.Context, decide func(*Txn) error) error {
	for {
		if err := s.attempt(ctx, decide); !errors.Is(err, ErrConflict) {
			return err
		}
	}
}

func (s *Store) attempt(ctx context.Context, decide func(*Txn) error) error {
	if err := s.takeTurn(ctx); err != nil {
		return err
	}
	sp, err := s.leading(ctx)
	if err != nil {
		<-s.turn
		return err
	}
	var entry []byte
	txn := s.state.View().Begin()
	if err = decide(txn); err == nil {
		entry, err = txn.encode()
	}
	if entry == nil {
		<-s.turn
		return cmp.Or(s.confirm(ctx, sp), err)
	}
	return s.spendTurn(ctx, func() error { return s.propose(entry) })
}

// inTurn runs a proposal while no other is under way.
func (s *Store) inTurn(ctx context.Context, proposal func() error) error {
	if err := s.takeTurn(ctx); err != nil {
		return err
	}
	return s.spendTurn(ctx, proposal)
}

func (s *Store) takeTurn(ctx context.Context) error {
	ended := func() error { return cmp.Or(context.Cause(s.running), context.Cause(ctx)) }
	select {
	case s.turn <- struct{}{}:
		if ended() == nil {
			return nil
		}
		<-s.turn
	case <-s.running.Done():
	case <-ctx.Done():
	}
	return refused(ended())
}

// spendTurn gives the turn up when proposal returns, which may be after ctx has
// ended: raft's futures cannot be abandoned.
func (s *Store) spendTurn(ctx context.Context, proposal func() error) error {
	answer := make(chan error, 1)
	go func() {
		answer <- proposal()
		<-s.turn
	}()
	select {
	case err := <-answer:
		return err
	case <-ctx.Done():
		return unknownOutcome(context.Cause(ctx))
	}
}

func (s *Store) propose(entry []byte) error {
	start := time.Now()
	future := s.raft.Apply(entry, enqueueTimeout)
	if err := s.outcome(future.Error()); err != nil {
		return err
	}
	if s.onCommit != nil {
		s.onCommit(time.Since(start))
	}
	verdict, _ := future.Response().(error)
	return verdict
}

// outcome says what raft's answer to a proposal means.
func (s *Store) outcome(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, raft.ErrNotLeader), errors.Is(err, raft.ErrLeadershipTransferInProgress):
		return s.notLeader()
	case errors.Is(err, raft.ErrEnqueueTimeout):
		return refused(err)
	default:
		return unknownOutcome(cmp.Or(s.Err(), err))
	}
}

func refused(cause error) error {
	return wire.Unavailable.Errorf("the controller did not make the change: %v", cause)
}

func unknownOutcome(cause error) error {
	return wire.OutcomeUnknown.Errorf("the controller may or may not have made the change: %v", cause)
}
