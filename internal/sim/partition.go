package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/leatstream/leat/internal/history"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/policy"
	"github.com/leatstream/leat/sc/store"
	"github.com/leatstream/leat/storage"
)

// A partition is a topic's only one, with its clients.
type partition struct {
	*world
	name      string
	logID     storage.LogID
	config    *leatv1.TopicConfig
	sizes     []int             // of its records
	state     *leatv1.Partition // as the controller has it
	seen      *history.Partition
	producers []*producer
	readers   []*reader
	keysUsed  int

	removes       bool // old records
	offers        []offer
	expired       int   // how many of the offers
	furthestStart int64 // on any replica
	trimmed       int64 // on all that are in sync

	// epochs has the leader epoch of each committed offset.
	epochs []int32
	// committedAsOf is when the latest record that has been read was made.
	committedAsOf time.Duration
	// forgot is when each node last lost what it had not synced.
	forgot  [maxNodes + 1]time.Duration
	excused bool
	// beenAlone says that a disk's error may have had no other replica to hide it.
	beenAlone bool
}

func (w *world) addPartition(redundant bool) {
	replicas := min(pick[int32](w.Rand, 1, 2, 2, 3, 3, 3, 3, 4, 5), int32(len(w.nodes)))
	minInSync := pick(w.Rand, 1, replicas/2+1, replicas/2+1, replicas)
	if redundant {
		replicas, minInSync = max(replicas, 2), max(minInSync, 2)
	}
	id := uint64(len(w.partitions) + 1)
	p := &partition{world: w, name: fmt.Sprint("t", id), logID: storage.LogID{Topic: id}}
	switch p.sizes = []int{0, 0, 0, 0, 40, 40, 300, 300}; {
	case w.chance(0.15): // too large for the journal
		p.sizes = append(p.sizes, 25<<10)
	case w.chance(0.005): // too large for one envelope, and for a link's allowance
		p.sizes = []int{0, 300 << 10}
	}
	p.seen = w.history.Partition(p.name)
	p.config = &leatv1.TopicConfig{
		Replicas: replicas, MinInSync: minInSync,
		Durability:   pick(w.Rand, leatv1.Durability_DURABILITY_SYNC, leatv1.Durability_DURABILITY_SYNC, leatv1.Durability_DURABILITY_BUFFERED),
		SegmentBytes: pick[int64](w.Rand, policy.MinSegmentBytes, 8<<10, 1<<20),
	}
	p.compactSometimes()
	p.retainSometimes()
	w.tracef("%s has %v", p.name, p.config)
	w.partitions = append(w.partitions, p)
	err := w.controller.update(func(txn *store.Txn) error {
		_, err := policy.CreateTopic(txn, &leatv1.CreateTopicRequest{Name: p.name, Config: p.config}, id)
		return err
	})
	if err != nil {
		w.failf("cannot create a topic: %v", err)
	}
	for range 1 + w.IntN(2) {
		p.producers = append(p.producers, newProducer(p))
		p.readers = append(p.readers, newReader(p))
	}
	if p.config.GetCompact() {
		p.readers = append(p.readers, newReader(p))
	}
	w.every(time.Second, p.askEnd)
}

// observe notes what the controller has decided.
func (p *partition) observe(view store.View) {
	_, states, _ := policy.Topic(view, p.name)
	old, state := p.state, states[0]
	if old != nil && old.GetVersion() == state.GetVersion() {
		return
	}
	p.state, p.beenAlone = state, p.beenAlone || len(state.GetInSync()) == 1
	p.tracef("r%d: %v", view.Revision(), p)
	p.excuseIfAllForgot()
	p.checkCopies()
	if old == nil {
		return
	}
	if leader := p.leader(); leader != nil && state.GetLeaderEpoch() > old.GetLeaderEpoch() {
		p.reached(election, leader)
	}
	switch now, before := len(state.GetInSync()), len(old.GetInSync()); {
	case now > before && p.leader() != nil:
		p.reached(setGrew, p.leader())
	case now < before:
		p.count(setShrank)
	}
	if len(state.GetEvicted()) < len(old.GetEvicted()) {
		p.count(moveFinished)
	}
}

func (p *partition) String() string {
	s := p.state
	return fmt.Sprintf("%s v%d: leader %d in epoch %d, in sync %v of %v, target %v, evicted %v", p.name,
		s.GetVersion(), s.GetLeader(), s.GetLeaderEpoch(), s.GetInSync(), s.GetReplicas(), s.GetTarget(), s.GetEvicted())
}

func (p *partition) leader() *node {
	if p.state.GetLeader() == 0 {
		return nil
	}
	return p.nodes[p.state.GetLeader()-1]
}

// log returns a node's open copy, or nil.
func (p *partition) log(n *node) *storage.Log {
	if n.serving() {
		if r := n.running.set.Replica(p.logID.Topic, 0); r != nil {
			return r.Log()
		}
	}
	return nil
}

// forget notes that a node may have lost records that it had written.
func (n *node) forget() {
	for _, p := range n.partitions {
		p.forgot[n.id] = n.now
		p.excuseIfAllForgot()
	}
}

func (p *partition) excuseIfAllForgot() {
	remembers := func(id int32) bool { return p.forgot[id] <= p.committedAsOf }
	if p.config.GetDurability() == leatv1.Durability_DURABILITY_BUFFERED && !slices.ContainsFunc(p.state.GetInSync(), remembers) {
		p.tracef("%s may lose unread records", p.name)
		p.excused = true
		p.seen.ExcuseUnread()
	}
}
