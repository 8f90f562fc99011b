package replica

import (
	"math"
	"slices"
	"time"

	"github.com/leatstream/leat/internal/wire"
	"github.com/leatstream/leat/storage"
)

// A leadership is what a replica knows as the leader of one epoch.
type leadership struct {
	epoch int32
	// inherited is where the log ended when the epoch began. Any record below it
	// may have been acknowledged by an earlier leader.
	inherited int64
	// acknowledged is ahead of the committed offset only in a buffered topic.
	acknowledged int64
	followers    []*follower
	waiters      []waiter
	// admitting is the request for a follower to join, until its outcome is known.
	admitting request
	retention
}

// A waiter is a producer's batch that is written and not yet acknowledged.
type waiter struct {
	span        storage.Span
	acknowledge func(baseOffset int64, err error)
}

// leadLocked reports whether time can change anything.
func (r *Replica) leadLocked(now time.Time) (waiting bool) {
	if r.lead == nil {
		if r.writing {
			return true // what it began as a follower may yet change the log
		}
		r.lead = &leadership{epoch: r.state.GetLeaderEpoch(), inherited: r.ends.Appended}
	}
	if r.lead.admitting.version != r.state.GetVersion() {
		r.lead.admitting = request{}
	}
	r.enrolLocked(now)
	if r.sure = r.sure || r.hasLongestLogLocked(); r.sure {
		for _, f := range r.lead.followers {
			r.judgeLocked(f, now)
			r.paceLocked(f, now)
		}
		r.commitLocked()
		r.retainLocked(now)
	}
	for _, f := range r.lead.followers {
		waiting = r.promptLocked(f, now) || waiting
	}
	return waiting
}

// enrolLocked keeps a follower for each other replica, on the link that it has now.
func (r *Replica) enrolLocked(now time.Time) {
	lead, replicas := r.lead, r.state.GetReplicas()
	lead.followers = slices.DeleteFunc(lead.followers, func(f *follower) bool {
		gone := !slices.Contains(replicas, f.node)
		if gone {
			f.land(math.MaxInt64)
		}
		return gone
	})
	for _, node := range replicas {
		if node != r.set.self && !slices.ContainsFunc(lead.followers, func(f *follower) bool { return f.node == node }) {
			lead.followers = append(lead.followers, &follower{node: node, goal: r.ends.Appended, goalAt: now, lastReached: r.committed})
		}
	}
	for _, f := range lead.followers {
		f.inSync = r.inSyncLocked(f.node)
		f.meet(r.set.peers.get(f.node), now)
	}
}

// hasLongestLogLocked makes an unsure leader sure: unless every in-sync replica has
// lost the same records, the longest of their logs has them all (I5).
func (r *Replica) hasLongestLogLocked() bool {
	return r.longerFollowerLocked() == nil &&
		!slices.ContainsFunc(r.lead.followers, func(f *follower) bool { return f.inSync && f.report == nil })
}

func (r *Replica) longerFollowerLocked() (longest *follower) {
	tail := r.tailLocked()
	for _, f := range r.lead.followers {
		if f.inSync && f.report != nil && longer(f.report.GetTail(), tail) {
			longest, tail = f, f.report.GetTail()
		}
	}
	return longest
}

// counts reports whether commits wait for a follower. One that is being added
// counts at once, and one that is being dropped until the controller says so (I3).
func (l *leadership) counts(f *follower) bool {
	return f.inSync || f.near || f.node == l.admitting.node
}

// commitLocked commits what every in-sync replica has synced, and answers the
// producers who waited for that.
func (r *Replica) commitLocked() {
	lead := r.lead
	written, synced := r.ends.Appended, r.ends.Synced
	for _, f := range lead.followers {
		if lead.counts(f) {
			written, synced = min(written, f.written), min(synced, f.synced)
		}
	}
	if synced > r.committed {
		r.committed = synced
		r.changed.Wake()
	}
	refusal := r.writableLocked()
	if len(r.state.GetInSync()) >= r.minInSync() {
		lead.acknowledged = max(lead.acknowledged, r.committed)
		if r.buffered() && refusal == nil {
			lead.acknowledged = max(lead.acknowledged, written)
		}
	}
	lead.waiters = slices.DeleteFunc(lead.waiters, func(w waiter) bool {
		stored := w.span.End <= lead.acknowledged
		if stored {
			w.acknowledge(w.span.Base, nil)
		}
		return stored
	})
	if refusal != nil {
		lead.abandon(wire.OutcomeUnknown.Errorf("%v", refusal))
		r.changed.Wake()
	}
}

// writableLocked returns why a write could not be acknowledged. Refusing it
// outright spares its producer an unknown outcome.
func (r *Replica) writableLocked() error {
	if err := r.faultLocked(); err != nil {
		return err
	}
	reachable := 1
	for _, f := range r.lead.followers {
		if f.inSync && f.peer.link != nil {
			reachable++
		}
	}
	if reachable < r.minInSync() {
		return r.Errorf(wire.Unavailable, "it takes no writes until %d replicas are in sync and reachable, and has %d", r.minInSync(), reachable)
	}
	return nil
}

func (r *Replica) promisedLocked() int64 {
	return max(r.committed, r.lead.inherited, r.lead.acknowledged)
}

func (l *leadership) abandon(cause error) {
	for _, w := range l.waiters {
		w.acknowledge(0, cause)
	}
	l.waiters = nil
}

func (l *leadership) end(cause error) {
	l.abandon(cause)
	for _, f := range l.followers {
		f.land(math.MaxInt64)
	}
}

// follower returns the follower at the other end of a link, if this is a leadership
// and has one.
func (l *leadership) follower(link *Link) *follower {
	if l != nil {
		for _, f := range l.followers {
			if f.peer.link == link {
				return f
			}
		}
	}
	return nil
}

// spreadCommitted has followers told of the committed offset if no batch has done
// so. They need it only to serve readers sooner, should they come to lead.
func (l *leadership) spreadCommitted(committed int64) {
	if l != nil {
		for _, f := range l.followers {
			f.tellDue = f.tellDue || f.told < committed
		}
	}
}
