package replica

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/storage"
)

// A Replica is this node's copy of a partition.
type Replica struct {
	set   *Set
	id    storage.LogID
	topic atomic.Pointer[leatv1.Topic] // changed only with mu

	traffic *Traffic

	// writeMu makes one step of checking the replica's role and changing its log.
	writeMu sync.Mutex

	mu      sync.Mutex
	state   *leatv1.Partition // the controller's latest word
	retired error             // why the replica is no more
	disk
	// sure says that the log is known to hold every acknowledged record. Being in
	// sync does not show that: damage can pass for the torn tail of a crash.
	sure      bool
	committed int64
	lead      *leadership // nil unless it leads
	following following
	mending   mending
	trimming  trimming
	requests
	compactable compactable
	restless    bool           // it is among those that the next tick visits
	changed     wire.Broadcast // when Progress has news
}

// Topic is the topic that the partition belongs to, as it is now.
func (r *Replica) Topic() *leatv1.Topic { return r.topic.Load() }

func (r *Replica) inSyncLocked(node int32) bool { return slices.Contains(r.state.GetInSync(), node) }

func (r *Replica) minInSync() int { return int(r.Topic().GetConfig().GetMinInSync()) }

func (r *Replica) buffered() bool {
	return r.Topic().GetConfig().GetDurability() == leatv1.Durability_DURABILITY_BUFFERED
}

// update makes a change, and then all that follows from it.
func (r *Replica) update(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
	r.settleLocked()
}

func (r *Replica) settle() { r.update(func() {}) }

func (r *Replica) settleLocked() {
	now := r.set.cfg.Now()
	waiting := r.retired == nil && r.log == nil
	if waiting {
		r.retryOpenLocked(now)
	} else if r.retired == nil {
		waiting = r.watchDiskLocked(now)
		waiting = r.mendLocked(now) || waiting
		if r.state.GetLeader() == r.set.self {
			waiting = r.leadLocked(now) || waiting
		} else {
			r.followLocked()
		}
		r.trimLocked()
		r.tellCompactorLocked()
	}
	if r.askLocked(now) || waiting {
		r.stirLocked()
	}
}

// stirLocked has the next tick visit the replica.
func (r *Replica) stirLocked() {
	if !r.restless {
		r.restless = true
		r.set.restless.add(r)
	}
}

func (r *Replica) tick() {
	r.update(func() {
		r.restless = false
		r.lead.spreadCommitted(r.committed)
	})
}

func (r *Replica) assign(topic *leatv1.Topic, state *leatv1.Partition) {
	r.update(func() {
		r.topic.Store(topic)
		r.configureLocked()
		if state.GetLeaderEpoch() != r.state.GetLeaderEpoch() || state.GetLeader() != r.state.GetLeader() {
			r.endRoleLocked(r.Errorf(wire.OutcomeUnknown, "its leader changed"))
		}
		r.state = state
		r.sure = r.sure && r.inSyncLocked(r.set.self)
	})
}

// retire ends the work of a replica that the node no longer has.
func (r *Replica) retire(why error) {
	r.update(func() {
		r.retired = why
		r.endRoleLocked(r.Errorf(wire.OutcomeUnknown, "%v", why))
	})
}

func (r *Replica) isRetired() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.retired != nil
}

func (r *Replica) endRoleLocked(cause error) {
	if r.lead != nil {
		r.lead.end(cause)
		r.set.alarms.cancel(r)
	}
	r.lead, r.following = nil, following{}
	r.changed.Wake()
}

// hear acts on a note from another replica.
func (r *Replica) hear(ctx context.Context, from *Link, note *leatv1.Note, batches []byte) {
	switch body := note.GetBody().(type) {
	case *leatv1.Note_Report:
		r.update(func() {
			if f := r.lead.follower(from); f != nil && r.isCurrentLocked(note) {
				f.report, f.judged = body.Report, false
			}
		})
	case *leatv1.Note_Probe:
		r.update(func() { r.following.answerDue = r.following.answerDue || r.obeysLocked(from, note) })
	case *leatv1.Note_Cut:
		r.cut(from, note)
	case *leatv1.Note_Extend:
		r.extend(ctx, from, note, batches)
	case *leatv1.Note_Refill:
		r.heedRefill(from, note, batches)
	case *leatv1.Note_Want:
		r.heedWant(from, body.Want)
	case *leatv1.Note_Patch:
		r.patch(from, note, batches)
	}
}

// isCurrentLocked is the fence that keeps every earlier leader, and every
// follower of one, from having any effect (I2).
func (r *Replica) isCurrentLocked(note *leatv1.Note) bool {
	return note.GetLeaderEpoch() == r.state.GetLeaderEpoch()
}

// speak adds to an envelope what the replica has to say to a peer.
func (r *Replica) speak(to *Link, out *envelope) {
	r.mu.Lock()
	if r.retired != nil || r.log == nil {
		r.mu.Unlock()
		return
	}
	r.reportLocked(to, out)
	r.questionLocked(to, out)
	wanted := r.exchangeWantsLocked(to, out)
	delivery, refill := r.planDeliveryLocked(to), r.planRefillLocked(to, out)
	r.mu.Unlock()

	if delivery != nil {
		r.deliver(delivery, out)
	}
	if refill != nil {
		r.sendRefill(refill, out)
	}
	if wanted != nil && out.bytes < envelopeBytes { // or else it is wanted again
		r.sendPatch(wanted, out)
	}
}

// noteLocked addresses a note.
func (r *Replica) noteLocked(note *leatv1.Note) *leatv1.Note {
	note.TopicId, note.Partition, note.LeaderEpoch = r.id.Topic, r.id.Partition, r.state.GetLeaderEpoch()
	return note
}

func overdue(since time.Time, limit time.Duration, now time.Time) bool {
	return now.Sub(since) >= limit
}
