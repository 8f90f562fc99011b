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
	var entry []byte
	txn := s.state.View().Begin()
	err := decide(txn)
	if err == nil {
		entry, err = txn.encode()
	}
	if entry == nil {
		<-s.turn
		return err
	}
	return s.spendTurn(ctx, func() error { return s.propose(entry) })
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
	future := s.raft.Apply(entry, enqueueTimeout)
	switch err := future.Error(); {
	case err == nil:
		verdict, _ := future.Response().(error)
		return verdict
	case errors.Is(err, raft.ErrNotLeader), errors.Is(err, raft.ErrEnqueueTimeout),
		errors.Is(err, raft.ErrLeadershipTransferInProgress):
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
