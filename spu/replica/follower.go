package replica

import (
	"math"
	"time"

	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A follower is what a leader knows of another replica.
type follower struct {
	node   int32
	peer   peer
	inSync bool

	report *leatv1.Report // its latest in this epoch and on this link, or nil
	judged bool
	// matched says that its log is a prefix of the leader's. Until then its
	// offsets are zero.
	matched                bool
	start, written, synced int64
	lastReached            int64 // only for reports

	// streaming says that batches are sent from next on. Otherwise an answer is awaited.
	streaming bool
	next      int64
	question  *leatv1.Note   // a probe or a cut that has yet to be sent
	refillDue *leatv1.Report // what called for a refill, if that has yet to be sent
	heardAt   time.Time      // when it last got anywhere, or was asked why not
	flights   []flight

	told      int64 // the committed offset that it was last sent
	toldStart int64
	tellDue   bool

	// goal is where the leader's log ended at goalAt. Reaching it sets the next.
	goal   int64
	goalAt time.Time
	near   bool // it is out of the in-sync set, and about to be admitted
}

// A flight is batches that count against a link's allowance for catching up.
type flight struct {
	end   int64
	bytes int64
}

// meet forgets what a follower said on an earlier link: it may have restarted.
func (f *follower) meet(p peer, now time.Time) {
	if p.link != f.peer.link {
		if f.matched && f.synced >= f.goal {
			f.goalAt = now
		}
		*f = follower{node: f.node, inSync: f.inSync, goal: f.goal, goalAt: f.goalAt, lastReached: f.reached()}
	}
	f.peer = p
}

// ask stops the stream of batches until the follower has answered.
func (f *follower) ask(question *leatv1.Note, now time.Time) {
	f.streaming, f.question, f.refillDue, f.heardAt = false, question, nil, now
	f.land(math.MaxInt64)
}

// land gives the link back its allowance for the batches up to an offset.
func (f *follower) land(offset int64) {
	var bytes int64
	for len(f.flights) > 0 && f.flights[0].end <= offset {
		bytes, f.flights = bytes+f.flights[0].bytes, f.flights[1:]
	}
	if link := f.peer.link; bytes > 0 {
		link.catchingUp.Add(-bytes)
		link.wake()
	}
}

// judgeLocked compares a follower's latest report with the leader's log. Its
// offsets count only if its tail is in that log (I1).
func (r *Replica) judgeLocked(f *follower, now time.Time) {
	if f.report == nil || f.judged {
		return
	}
	f.judged = true
	tail, overtaken := f.report.GetTail(), f.report.GetOvertaken()
	if f.matched = !overtaken && tail.GetOffset() <= r.ends.Appended && sameTail(tail, r.tailAt(tail.GetOffset())); !f.matched {
		f.start, f.written, f.synced = 0, 0, 0
		if overtaken || tail.GetOffset() < r.ends.Start || tail.GetOffset() <= f.report.GetStart() {
			f.refill(now) // no cut could bring it to a tail that this log has
			return
		}
		epoch, end := r.log.EpochEnd(tail.GetEpoch())
		f.ask(&leatv1.Note{Body: &leatv1.Note_Cut{Cut: &leatv1.Cut{Reported: tail, Shared: &leatv1.Tail{Offset: end, Epoch: epoch}}}}, now)
		return
	}
	if tail.GetOffset() > f.written || f.report.GetSynced() > f.synced {
		f.heardAt = now
	}
	f.written, f.synced = tail.GetOffset(), min(f.report.GetSynced(), tail.GetOffset())
	f.start = f.report.GetStart()
	f.land(f.synced)
	if !f.streaming && f.report.GetAnswer() {
		f.streaming, f.question, f.refillDue, f.next, f.tellDue = true, nil, nil, f.written, true
	}
}

// paceLocked works out whether a follower keeps up. Under load one that no commit
// waits for may never quite get there, so commits begin to wait when it is near.
func (r *Replica) paceLocked(f *follower, now time.Time) {
	if f.matched && f.synced >= f.goal {
		f.near = f.near || f.synced == r.ends.Appended || !overdue(f.goalAt, nearLag, now)
		f.goal, f.goalAt = r.ends.Appended, now
	}
	f.near = f.near && !f.inSync && f.fit() && !overdue(f.goalAt, 2*nearLag, now)
}

func (f *follower) fit() bool { return f.matched && !f.report.GetUnfit() && f.peer.current() }

func (f *follower) lags(now time.Time) bool {
	return f.peer.unreachable(now) || overdue(f.goalAt, maxLag, now)
}

// promptLocked sees to it that a follower is sent what it needs, and reports
// whether it needs anything.
func (r *Replica) promptLocked(f *follower, now time.Time) (waiting bool) {
	link := f.peer.link
	if link == nil {
		return f.inSync
	}
	// One that is out of the set may have become fit to join, in a report that was lost.
	expectant := !f.streaming || f.synced < f.next || !f.inSync || f.start < min(r.lead.start, f.next)
	f.tellDue = f.tellDue || f.toldStart < r.lead.start
	if !expectant {
		f.heardAt = now
	} else if overdue(f.heardAt, retryInterval, now) {
		f.ask(&leatv1.Note{Body: &leatv1.Note_Probe{Probe: &leatv1.Probe{}}}, now)
	}
	switch unsent := f.streaming && f.next < r.ends.Appended && !r.lostLocked(f.next); {
	case f.question != nil, f.refillDue != nil, f.streaming && f.tellDue, unsent && r.lead.counts(f):
		link.offer(r)
	case unsent:
		link.offerLagging(r)
	}
	return expectant || f.synced < r.ends.Appended || f.told < r.committed
}
