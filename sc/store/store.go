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
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
	"google.golang.org/grpc"
)

const (
	defaultSnapshotBytes = 8 << 20
	// trailingEntries stay in the log behind a snapshot, for a follower that lags.
	// They and cachedEntries are few because each may be large.
	trailingEntries = 128
	cachedEntries   = 16

	// raftTimeout is raft's heartbeat timeout, election timeout and leader's lease. A
	// dead leader is noticed within three of them, and an election that the first
	// candidate cannot win takes up to two more.
	raftTimeout = 750 * time.Millisecond
	// heartbeatPause adds to the tenth of that which raft leaves between heartbeats.
	// They are most of what an idle cluster does.
	heartbeatPause = raftTimeout / 10
	// commitTimeout spaces the empty appends that tell followers what is committed.
	commitTimeout = 250 * time.Millisecond
)

var errClosed = errors.New("it is shutting down")

// Config says whose store it is and where it is kept.
type Config struct {
	NodeID    int32
	ClusterID string
	// FolderID makes the node a new member if its data folder is new.
	FolderID string
	// Address is where the other members reach this one.
	Address string
	// Dir is the store's own folder.
	Dir string
	// Found allows a new cluster to be founded if there is no raft state.
	Found bool
	// Join allows the store to start empty if there is no raft state, and wait to be
	// added. It must not be set once a start with this FolderID has succeeded.
	Join bool
	// Dial returns a new connection, which the store closes. A sole member needs none.
	Dial func(address string) (*grpc.ClientConn, error)
	// Stores, if set, are used in place of Dir. They stay the caller's to close.
	Stores *Stores
	// Logger may be nil.
	Logger *slog.Logger
	// OnCommit, if set, is told how long each of this member's proposals took to commit.
	OnCommit func(took time.Duration)
	// SnapshotBytes is the least growth of the log, in bytes, that brings on a
	// snapshot. Zero means 8 MiB.
	SnapshotBytes int
}

// A Store is a State that is changed through raft.
type Store struct {
	state     *State
	raft      *raft.Raft
	backing   *backing
	roster    *roster
	transport *transport
	spell     atomic.Pointer[spell] // the latest, which may have ended

	onCommit      func(took time.Duration)
	leaderChanges atomic.Uint64

	// turn is held from deciding on a transaction until raft has answered, so that
	// this node's transactions do not fail each other's guards.
	turn chan struct{}
	// barring is held for reading until raft has answered a barrier.
	barring sync.RWMutex
	// running ends, with the reason, at Close or at the first failure.
	running context.Context
	stop    context.CancelCauseFunc
	workers sync.WaitGroup
}

// Open starts a member. A sole voter leads, and has applied its whole log, when Open
// returns; any other member does not wait for a leader.
func Open(ctx context.Context, cfg Config) (*Store, error) {
	cfg.Logger = cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))
	s := &Store{state: NewState(), onCommit: cfg.OnCommit, turn: make(chan struct{}, 1)}
	s.running, s.stop = context.WithCancelCause(context.Background())
	s.roster = &roster{self: cfg.member(), moves: map[raft.ServerID]move{}}
	s.transport = newTransport(s.running, cfg, s.roster)

	var err error
	if s.backing, err = openBacking(cfg, s.stop); err != nil {
		return nil, err
	}
	if err = s.start(cfg); err == nil && s.roster.soleVoter() {
		err = s.electSelf(ctx)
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
	settings.LocalID = cfg.member().id()
	settings.HeartbeatTimeout, settings.ElectionTimeout, settings.LeaderLeaseTimeout = raftTimeout, raftTimeout, raftTimeout
	settings.CommitTimeout = commitTimeout
	settings.Logger = raftLogger(cfg.Logger)
	settings.TrailingLogs = trailingEntries
	settings.NoSnapshotRestoreOnStart = true // load has restored the newest
	settings.NoLegacyTelemetry = true
	log, err := raft.NewLogCache(cachedEntries, s.backing.log)
	if err != nil {
		return err
	}
	if s.raft, err = raft.NewRaft(settings, m, log, s.backing.log, s.backing.snapshots, s.transport); err != nil {
		return err
	}
	s.backing.log.inUse.Store(true)
	s.roster.raft.Store(s.raft)
	s.raft.RegisterObserver(raft.NewObserver(nil, false, func(o *raft.Observation) bool {
		if news, ok := o.Data.(raft.LeaderObservation); ok {
			if news.LeaderID != "" {
				s.leaderChanges.Add(1)
			}
			s.roster.changed.raise()
		}
		return false
	}))
	s.workers.Go(s.followLeadership)
	s.workers.Go(func() { s.takeSnapshots(m.snapshotDue) })
	s.workers.Go(s.shutDownWhenStopped)
	return nil
}

// electSelf elects the sole voter without the wait for a timeout: lowering the
// heartbeat timeout makes a follower's timer fire at once.
func (s *Store) electSelf(ctx context.Context) error {
	usual := s.raft.ReloadableConfig()
	longer := usual
	longer.HeartbeatTimeout, longer.ElectionTimeout = 2*raftTimeout, 2*raftTimeout
	if err := errors.Join(s.raft.ReloadConfig(longer), s.raft.ReloadConfig(usual)); err != nil {
		return err
	}
	s.awaitSpell(ctx, nil)
	return cmp.Or(s.Err(), context.Cause(ctx))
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

// shutDownWhenStopped waits for the proposal and the barrier that are under way,
// because raft may never answer them once it shuts down. They do not wait for a
// quorum: the stopped transport deposes the leader.
func (s *Store) shutDownWhenStopped() {
	<-s.running.Done()
	s.turn <- struct{}{}
	s.barring.Lock()
	defer s.barring.Unlock()
	_ = s.raft.Shutdown().Error() // always nil
}

// View returns the latest revision that this member has applied, which may be stale.
func (s *Store) View() View { return s.state.View() }

// Watch is [State.Watch].
func (s *Store) Watch(ctx context.Context) iter.Seq[Change] { return s.state.Watch(ctx) }

// Done is closed when the store takes no more updates: at Close, or when it could
// not write its log or found it damaged. What it holds can still be viewed.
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
