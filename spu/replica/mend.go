package replica

import (
	"errors"
	"time"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/storage"
)

// mending is the repair of damage, in place, from whichever replica has the lost
// batches. Nothing is cut, so replicas that are damaged in different places all heal.
type mending struct {
	lost  *storage.Span // the first offsets that cannot be read, or nil
	since time.Time     // when those became the first
	// hopeless says that a whole replica has them, but compacted too differently.
	hopeless bool

	helper  int   // which of the partition's replicas is asked
	wantDue *Link // the link on which a want has yet to be sent
	askedAt time.Time

	// wanted is what other replicas have asked this one for.
	wanted map[int32]*leatv1.Want
}

func (r *Replica) lostLocked(offset int64) bool {
	lost := r.mending.lost
	return lost != nil && lost.Base <= offset && offset < lost.End
}

// mendLocked asks each other replica in turn, and stays with one that helps. It
// reports whether there is damage that one might.
func (r *Replica) mendLocked(now time.Time) bool {
	m, replicas := &r.mending, r.state.GetReplicas()
	damage, damaged := errors.AsType[*storage.CorruptError](r.log.Damage())
	if !damaged {
		m.lost, m.wantDue = nil, nil
		return false
	}
	switch {
	case m.lost == nil || m.lost.Base != damage.Lost.Base:
		m.lost, m.since, m.hopeless = &damage.Lost, now, false
	case overdue(m.askedAt, retryInterval, now):
		m.helper++
	default:
		return len(replicas) > 1
	}
	m.askedAt = now
	for range replicas {
		if m.wantDue = r.set.peers.get(replicas[m.helper%len(replicas)]).link; m.wantDue != nil {
			m.wantDue.offer(r)
			break
		}
		m.helper++
	}
	return len(replicas) > 1
}

// exchangeWantsLocked sends a peer the want that is due, and returns the peer's own.
func (r *Replica) exchangeWantsLocked(to *Link, out *envelope) *leatv1.Want {
	m := &r.mending
	if m.wantDue == to {
		want := &leatv1.Want{Start: m.lost.Base, Below: min(m.lost.End, r.endOfEpochAt(m.lost.Base))}
		out.add(r.noteLocked(&leatv1.Note{Body: &leatv1.Note_Want{Want: want}}), nil)
		m.wantDue = nil
	}
	wanted := m.wanted[to.peer]
	delete(m.wanted, to.peer)
	return wanted
}

// endOfEpochAt bounds a patch, since two logs can part only where an epoch ends.
func (r *Replica) endOfEpochAt(offset int64) int64 {
	_, end := r.log.EpochEnd(r.log.EpochAt(offset))
	return end
}

func (r *Replica) heedWant(from *Link, want *leatv1.Want) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.mending.wanted == nil {
		r.mending.wanted = map[int32]*leatv1.Want{}
	}
	r.mending.wanted[from.peer] = want
	from.offer(r)
}

// sendPatch says nothing if this replica has not got the batches either.
func (r *Replica) sendPatch(want *leatv1.Want, out *envelope) {
	batches, compaction, _ := r.readCompacted(want.GetStart(), min(want.GetBelow(), r.endOfEpochAt(want.GetStart())), readBytes)
	if batches != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		out.add(r.noteLocked(&leatv1.Note{Body: &leatv1.Note_Patch{Patch: r.describePatchLocked(compaction)}}), batches)
	}
}

// patch needs no leader and no epoch: the log takes only batches of its own history.
func (r *Replica) patch(from *Link, note *leatv1.Note, batches []byte) {
	allowed := func() error {
		if r.retired != nil || r.mending.lost == nil || !r.sharesReachLocked(note.GetPatch()) {
			return errIgnored
		}
		return nil
	}
	repair := func() error { return r.log.Repair(compactionFromProto(note.GetPatch().GetCompaction()), batches) }
	r.write(allowed, repair, func(err error) {
		if err == nil && r.log.Damage() == nil {
			r.logger().Warn("mended a damaged log from another replica")
		} else if errors.Is(err, storage.ErrOvertaken) {
			r.giveUpMendingLocked(from, note)
		}
	})
}

// hopesForPatchLocked reports whether clients should wait for damage to be mended.
func (r *Replica) hopesForPatchLocked() bool {
	m := &r.mending
	return len(r.state.GetReplicas()) > 1 && (m.lost == nil || !overdue(m.since, 2*mendPatience, r.set.cfg.Now()))
}

// ExplainRead is [Replica.Explain] for the error of a read, which may have come
// across damage or a log that was removed under it.
func (r *Replica) ExplainRead(err error) error {
	if err == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.settleLocked()
	switch {
	case r.retired != nil:
		return r.retired
	case errors.Is(err, storage.ErrCorrupt) && r.hopesForPatchLocked():
		return r.Errorf(wire.Unavailable, "it is being mended from another replica: %v", err)
	}
	return r.Explain(err)
}
