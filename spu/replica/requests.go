package replica

import (
	"slices"
	"time"

	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/storage"
)

// The kinds of request are explained in peer.proto.
const (
	none     = leatv1.ChangeKind_CHANGE_KIND_UNSPECIFIED
	admit    = leatv1.ChangeKind_CHANGE_KIND_ADMIT
	drop     = leatv1.ChangeKind_CHANGE_KIND_DROP
	yield    = leatv1.ChangeKind_CHANGE_KIND_YIELD
	stepDown = leatv1.ChangeKind_CHANGE_KIND_STEP_DOWN
	withdraw = leatv1.ChangeKind_CHANGE_KIND_WITHDRAW
	release  = leatv1.ChangeKind_CHANGE_KIND_RELEASE
)

// releaseAttempts bounds the one request whose outcome a node is never told. If
// all are lost, its next watch begins with the eviction again.
const releaseAttempts = 10

// A request is a change that a replica asks the controller to make to its partition.
type request struct {
	kind        leatv1.ChangeKind
	version     int64
	node        int32
	incarnation int64
}

func (q request) toProto(id storage.LogID) *leatv1.PartitionChange {
	return &leatv1.PartitionChange{
		TopicId: id.Topic, Partition: id.Partition, Version: q.version, Kind: q.kind, NodeId: q.node, Incarnation: q.incarnation,
	}
}

// requests is what a replica has asked of the controller.
type requests struct {
	asked       request
	askedAt     time.Time
	releasesDue int
}

// askLocked makes the request that the state calls for, and reports whether there is one.
func (r *Replica) askLocked(now time.Time) bool {
	wish := r.wishLocked(now)
	if wish.kind == none {
		return false
	}
	wish.version = r.state.GetVersion()
	if wish.kind == admit {
		r.lead.admitting = wish
	}
	// Replicas that are all in trouble would hand the lead round without a pause.
	repeated := wish == r.asked || wish.kind == stepDown && r.asked.kind == stepDown
	if !repeated || overdue(r.askedAt, retryInterval, now) {
		r.asked, r.askedAt, r.releasesDue = wish, now, max(r.releasesDue-1, 0)
		r.set.asking.add(r)
		r.set.cfg.Ask()
	}
	return true
}

func (r *Replica) wishLocked(now time.Time) request {
	switch {
	case r.releasesDue > 0:
		return request{kind: release}
	case r.retired != nil || !r.inSyncLocked(r.set.self):
		return request{}
	case r.log == nil && r.openErr == nil && !r.set.chores.stalled(r.triedAt, now):
		return request{}
	}
	if kind := r.ownWishLocked(now); kind != none || r.lead == nil {
		return request{kind: kind}
	}
	return r.leadersWishLocked(now)
}

// ownWishLocked is what a replica in trouble asks for. It stays in a set that
// cannot spare it unless it has to go, as it still holds records that are safer so.
func (r *Replica) ownWishLocked(now time.Time) leatv1.ChangeKind {
	others := len(r.state.GetInSync()) - 1
	failing := r.faultLocked() != nil || r.stuckLocked(now) || r.trimming.failing(now)
	damaged := r.mending.lost != nil && overdue(r.mending.since, mendPatience, now)
	switch {
	case others == 0:
		return none
	case r.ruinedLocked(), damaged && (r.strandsFollowerLocked() || r.mending.hopeless), (failing || damaged) && others >= r.minInSync():
		return withdraw
	case failing && r.state.GetLeader() == r.set.self && r.hasSuccessorLocked():
		return stepDown
	}
	return none
}

func (r *Replica) hasSuccessorLocked() bool {
	return slices.ContainsFunc(r.otherInSyncLocked(), func(node int32) bool { return r.set.peers.get(node).online() })
}

// strandsFollowerLocked reports whether the leader has lost the very records that
// an in-sync follower needs next. So they were never committed, and never can be.
func (r *Replica) strandsFollowerLocked() bool {
	return r.lead != nil && slices.ContainsFunc(r.lead.followers, func(f *follower) bool {
		return f.inSync && f.matched && r.lostLocked(f.written)
	})
}

func (r *Replica) leadersWishLocked(now time.Time) request {
	lead := r.lead
	if lead.admitting.kind != none {
		return lead.admitting
	}
	if !r.sure {
		if f := r.longerFollowerLocked(); f != nil && f.peer.online() {
			return request{kind: yield, node: f.node}
		}
	}
	if r.cutOffLocked(now) {
		return request{kind: stepDown}
	}
	for _, f := range lead.followers {
		switch {
		case f.inSync && r.mayDropLocked(f, now):
			return request{kind: drop, node: f.node}
		case !f.inSync && r.mayAdmitLocked(f):
			return request{kind: admit, node: f.node, incarnation: f.peer.link.incarnation}
		}
	}
	return request{}
}

// cutOffLocked reports whether the leader reaches none of the other replicas,
// although enough of them are online to go on without it.
func (r *Replica) cutOffLocked(now time.Time) bool {
	online := 0
	for _, f := range r.lead.followers {
		if !f.peer.unreachable(now) {
			return false
		}
		if f.peer.online() {
			online++
		}
	}
	return online >= max(r.minInSync(), 2) && r.hasSuccessorLocked()
}

// mayDropLocked spares a follower that an unsure leader has heard from, as it has
// been sent nothing to keep up with.
func (r *Replica) mayDropLocked(f *follower, now time.Time) bool {
	return f.lags(now) && (r.sure || f.report == nil) && len(r.state.GetInSync()) > r.minInSync()
}

// mayAdmitLocked reports whether a follower has all that any client may know of.
// Its report has to be of this version: before that it may have been moved away.
func (r *Replica) mayAdmitLocked(f *follower) bool {
	return f.near && f.report.GetVersion() == r.state.GetVersion() &&
		f.written >= r.promisedLocked() && f.synced >= max(r.committed, r.lead.inherited) &&
		f.start >= max(r.ends.Start, r.trimming.to)
}
