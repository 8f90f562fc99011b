// Package store keeps protobuf resources, each with a kind and a name, in memory
// and in a raft log. They are read from a [View], changed by a [Txn], and
// followed with a watch. The package knows nothing of what they mean.
//
// The log and the snapshots are the only truth: memory is rebuilt from them at
// each start, and a start that finds either damaged fails.
package store

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"log/slog"
	"sync"
	"time"

	"github.com/hashicorp/raft"
)

const (
	defaultSnapshotBytes = 8 << 20
	// trailingEntries stay in the log behind a snapshot, for a follower that lags.
	// They and cachedEntries are few because each may be large.
	trailingEntries = 128
	cachedEntries   = 16
)

var errClosed = errors.New("it is shutting down")

// Config says whose store it is and where it is kept.
type Config struct {
	NodeID    int32
	ClusterID string
	// Dir is the store's own folder.
	Dir string
	// Found allows a new cluster to be founded if there is no raft state.
	Found bool
	// Stores, if set, are used in place of Dir. They stay the caller's to close.
	Stores *Stores
	// Logger may be nil.
	Logger *slog.Logger
	// SnapshotBytes is the least growth of the log, in bytes, that brings on a
	// snapshot. Zero means 8 MiB.
	SnapshotBytes int
}

// A Store is a State that is changed through raft.
type Store struct {
	state   *State
	raft    *raft.Raft
	backing *backing

	// turn is held from deciding on a transaction until raft has answered, so that
	// this node's transactions do not fail each other's guards.
	turn chan struct{}
	// running ends, with the reason, at Close or at the first failure.
	running context.Context
	stop    context.CancelCauseFunc
	workers sync.WaitGroup
}

// Open returns a store once it leads and has applied its whole log.
func Open(ctx context.Context, cfg Config) (*Store, error) {
	cfg.Logger = cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))
	s := &Store{state: NewState(), turn: make(chan struct{}, 1)}
	s.running, s.stop = context.WithCancelCause(context.Background())

	var err error
	if s.backing, err = openBacking(cfg, s.stop); err != nil {
		return nil, err
	}
	if err = s.start(cfg); err == nil {
		err = s.lead(ctx)
	}
	if err != nil {
		return nil, errors.Join(cmp.Or(s.Err(), err), s.Close())
	}
	return s, nil
}

func (s *Store) start(cfg Config) error {
	m := &machine{
		state:         s.state,
		stop:          s.stop,
		snapshotDue:   make(chan struct{}, 1),
		snapshotBytes: cmp.Or(cfg.SnapshotBytes, defaultSnapshotBytes),
	}
	if err := s.backing.load(cfg, m); err != nil {
		return err
	}
	settings := raft.DefaultConfig()
	settings.LocalID = cfg.server().ID
	settings.Logger = raftLogger(cfg.Logger)
	settings.TrailingLogs = trailingEntries
	settings.NoSnapshotRestoreOnStart = true // load has restored the newest
	settings.NoLegacyTelemetry = true
	log, err := raft.NewLogCache(cachedEntries, s.backing.log)
	if err != nil {
		return err
	}
	_, transport := raft.NewInmemTransport(cfg.server().Address) // a sole voter sends nothing
	if s.raft, err = raft.NewRaft(settings, m, log, s.backing.log, s.backing.snapshots, transport); err != nil {
		return err
	}
	s.workers.Go(func() { s.takeSnapshots(m.snapshotDue) })
	s.workers.Go(s.shutDownWhenStopped)
	return nil
}

// lead elects the sole voter without the wait of a second or two: lowering the
// heartbeat timeout makes a follower's timer fire at once.
func (s *Store) lead(ctx context.Context) error {
	usual := s.raft.ReloadableConfig()
	hasty := usual
	hasty.HeartbeatTimeout -= time.Millisecond
	if err := errors.Join(s.raft.ReloadConfig(hasty), s.raft.ReloadConfig(usual)); err != nil {
		return err
	}
	for leads := false; !leads; {
		select {
		case leads = <-s.raft.LeaderCh():
		case <-s.running.Done():
			return s.Err()
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	if err := s.takeTurn(ctx); err != nil {
		return err
	}
	err := s.spendTurn(ctx, func() error { return s.raft.Barrier(enqueueTimeout).Error() })
	return cmp.Or(s.Err(), context.Cause(ctx), err)
}

// takeSnapshots adds snapshots by bytes to those that raft takes by entries.
func (s *Store) takeSnapshots(due <-chan struct{}) {
	for {
		select {
		case <-due:
			_ = s.raft.Snapshot().Error() // raft logs a failure, and the log stays whole
		case <-s.running.Done():
			return
		}
	}
}

// shutDownWhenStopped takes the last turn first, because raft may never answer a
// proposal that is under way when it shuts down.
func (s *Store) shutDownWhenStopped() {
	<-s.running.Done()
	s.turn <- struct{}{}
	_ = s.raft.Shutdown().Error() // always nil
}

// View returns the latest revision, which has every Update that has returned. No
// barrier is needed for that while this node is the sole voter.
func (s *Store) View() View { return s.state.View() }

// Watch is [State.Watch].
func (s *Store) Watch(ctx context.Context) iter.Seq[Change] { return s.state.Watch(ctx) }

// Done is closed when the store takes no more updates: at Close, or when it could
// not write its log. What it holds can still be read.
func (s *Store) Done() <-chan struct{} { return s.running.Done() }

// Err returns the failure that stopped the store, if one did.
func (s *Store) Err() error {
	if err := context.Cause(s.running); !errors.Is(err, errClosed) {
		return err
	}
	return nil
}

// Close waits for the update that is under way, and refuses the rest.
func (s *Store) Close() error {
	s.stop(errClosed)
	s.workers.Wait()
	if s.raft != nil {
		s.backing.noteReached(s.raft.AppliedIndex())
	}
	return s.backing.close()
}
