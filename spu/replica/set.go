package replica

import (
	"cmp"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc/mem"

	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/storage"
)

// Config is all that a Set works with.
type Config struct {
	// Node and Revision are what the controller answered to the node's registration.
	Node     *leatv1.Node
	Revision uint64
	// Whole says that the node's last stop was clean, and [Set.Whole] was true then.
	Whole  bool
	Store  *storage.Store
	Pool   mem.BufferPool
	Now    func() time.Time
	Logger *slog.Logger
	// OpenAtOnce is how many logs are opened in parallel, which shares their syncs.
	OpenAtOnce int
	// CompactionKeys is how many keys a pass of compaction takes in, or zero for the default.
	CompactionKeys int
	// Ask and Chore are called when there may be something for [Set.Requests] or
	// [Set.DoChores]. They must not block.
	Ask, Chore func()
}

// A Set is one node's replicas, from one start to the next. It is safe for
// concurrent use, but each of Apply, DoChores, Tick, Trim, Scrub and Compact has one
// caller at a time.
type Set struct {
	cfg   Config
	self  int32
	peers peers

	restless  queue // those for whom the passing of time matters
	asking    queue // those with a request for the controller
	untrimmed queue // those with work for Trim
	alarms    alarms
	scrubber  scrubber
	fresh     fresh
	chores    chores
	compactor compactor

	mu         sync.RWMutex
	replicas   map[storage.LogID]*Replica
	traffic    map[uint64]*Traffic // by topic
	revision   uint64
	assigned   bool // the first assignments have come
	superseded error
}

// NewSet returns a set with no replicas.
func NewSet(cfg Config) *Set {
	cfg.Logger = cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))
	return &Set{cfg: cfg, self: cfg.Node.GetId(), revision: cfg.Revision, replicas: map[storage.LogID]*Replica{}, traffic: map[uint64]*Traffic{}}
}

// Replica returns the node's replica of a partition, or nil.
func (s *Set) Replica(topic uint64, partition int32) *Replica {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.replicas[storage.LogID{Topic: topic, Partition: partition}]
}

// all returns the replicas in a fixed order, so that a simulation replays.
func (s *Set) all() []*Replica {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.SortedFunc(maps.Values(s.replicas), byID)
}

func byID(a, b *Replica) int {
	return cmp.Or(cmp.Compare(a.id.Topic, b.id.Topic), cmp.Compare(a.id.Partition, b.id.Partition))
}

func (s *Set) settleAll() {
	for _, r := range s.all() {
		r.settle()
	}
}

// Tick lets time pass. It costs nothing for a replica that has nothing to wait for.
func (s *Set) Tick() {
	s.fresh.empty()
	for _, r := range append(s.restless.takeAll(), s.alarms.takeDue(s.cfg.Now())...) {
		r.tick()
	}
}

// Requests takes what the replicas ask of the controller. Outcomes come back as
// assignments, and a request that is lost is made again.
func (s *Set) Requests() (changes []*leatv1.PartitionChange) {
	for _, r := range s.asking.takeAll() {
		r.mu.Lock()
		changes = append(changes, r.asked.toProto(r.id))
		r.mu.Unlock()
	}
	return changes
}

// Whole reports whether each in-sync replica is known to hold all that it should.
// If the store then closes cleanly, they still do at the next start.
func (s *Set) Whole() bool {
	s.mu.RLock()
	assigned := s.assigned
	s.mu.RUnlock()
	if !assigned {
		return s.cfg.Whole
	}
	return !slices.ContainsFunc(s.all(), func(r *Replica) bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return r.inSyncLocked(s.self) && (!r.sure || r.faultLocked() != nil)
	})
}
