package replica

import (
	"context"
	"errors"
	"time"

	"github.com/leatstream/leat/internal/batch"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/storage"
)

// errIgnored is why a note that is stale, repeated or out of turn changes nothing.
var errIgnored = errors.New("the note does not apply")

// following is what a replica knows as a follower in one epoch.
type following struct {
	link      *Link // to the leader
	answerDue bool
	reported  standing
	refill    *orderedRefill
	overtaken bool // by compaction, so that its log is of no more use (R9)
}

// A standing is the part of a report whose change is worth another.
type standing struct {
	start, written, synced, version int64
	unfit, overtaken                bool
}

func (r *Replica) standingLocked() standing {
	s := standing{start: r.ends.Start, synced: r.ends.Synced, version: r.state.GetVersion()}
	s.unfit = r.mending.lost != nil || r.log.Err() != nil || !r.trimming.failingSince.IsZero()
	s.overtaken = r.following.overtaken
	if r.buffered() {
		s.written = r.ends.Appended
	}
	return s
}

// followLocked has the leader told of any news. A follower speaks first on a new
// link or in a new epoch, since the leader's probe may have come too soon.
func (r *Replica) followLocked() {
	link := r.set.peers.get(r.state.GetLeader()).link
	if link != r.following.link {
		r.following = following{link: link, answerDue: true}
	}
	if link != nil && (r.following.answerDue || r.following.reported != r.standingLocked()) {
		link.offer(r)
	}
}

// reportLocked says nothing during a cut. A new leader may have the tail that is
// about to go, and would commit it (I3).
func (r *Replica) reportLocked(to *Link, out *envelope) {
	if to != r.following.link || r.cutting {
		return
	}
	r.watchDiskLocked(r.set.cfg.Now())
	if now := r.standingLocked(); r.following.answerDue || now != r.following.reported {
		out.add(r.noteLocked(&leatv1.Note{Body: &leatv1.Note_Report{Report: &leatv1.Report{
			Tail: r.tailAt(r.ends.Appended), Start: now.start, Synced: now.synced,
			Version: now.version, Unfit: now.unfit, Overtaken: now.overtaken, Answer: r.following.answerDue,
		}}}), nil)
		r.following.reported, r.following.answerDue = now, false
	}
}

// obeysLocked reports whether a note is from the replica's present leader.
func (r *Replica) obeysLocked(from *Link, note *leatv1.Note) bool {
	return r.retired == nil && r.log != nil && from.peer == r.state.GetLeader() && r.isCurrentLocked(note)
}

// allowAt lets a leader's note change the log only if that has the tail which the
// leader believes, so repeating or delaying the note does no harm.
func (r *Replica) allowAt(tail *leatv1.Tail, from *Link, note *leatv1.Note) func() error {
	return func() error {
		if r.obeysLocked(from, note) && sameTail(tail, r.tailLocked()) {
			return nil
		}
		return errIgnored
	}
}

// allowCutAt is allowAt for a change that takes the tail away.
func (r *Replica) allowCutAt(tail *leatv1.Tail, from *Link, note *leatv1.Note) func() error {
	return func() error {
		err := r.allowAt(tail, from, note)()
		r.cutting = err == nil
		return err
	}
}

// cut removes what the follower has and the leader has not. Only this and a refill
// ever move a log's end back (I4). If their epochs still differ, another follows.
func (r *Replica) cut(from *Link, note *leatv1.Note) {
	cut := note.GetCut()
	truncate := func() error {
		_, own := r.log.EpochEnd(cut.GetShared().GetEpoch())
		return r.log.TruncateTail(max(min(own, cut.GetShared().GetOffset()), r.log.Offsets().Start))
	}
	r.write(r.allowCutAt(cut.GetReported(), from, note), truncate, func(err error) {
		if r.cutting = false; err != nil {
			return // the leader asks again
		}
		r.following.answerDue = true
		end := r.log.Offsets().Appended
		r.logger().Info("cut off records that the leader does not have", "from", end, "below", cut.GetReported().GetOffset())
		if end < r.committed {
			r.logger().Warn("a forced election has lost committed records", "from", end, "below", r.committed)
			r.committed, r.trimming.to = end, min(r.trimming.to, end)
		}
	})
}

// extend appends a leader's batches.
func (r *Replica) extend(ctx context.Context, from *Link, note *leatv1.Note, batches []byte) {
	extend := note.GetExtend()
	end := extend.GetAfter().GetOffset()
	appendAll := func() (err error) {
		if len(batches) > 0 {
			if err := r.log.Inherit(compactionFromProto(extend.GetCompaction())); err != nil {
				return err
			}
		}
		end, err = r.appendStamped(ctx, batches, end, note.GetLeaderEpoch(), time.Duration(extend.GetAgeMs())*time.Millisecond)
		return err
	}
	r.write(r.allowAt(extend.GetAfter(), from, note), appendAll, func(err error) {
		if errors.Is(err, errIgnored) || !r.obeysLocked(from, note) {
			return
		}
		r.following.overtaken = r.following.overtaken || errors.Is(err, storage.ErrOvertaken)
		r.committed = max(r.committed, min(end, extend.GetCommitted()))
		r.trimming.to = max(r.trimming.to, min(end, extend.GetStart()))
		r.sure = end >= extend.GetPromised() || r.sure && r.inSyncLocked(r.set.self)
	})
}

// appendStamped appends batches that follow on from end, up to an epoch, and returns how far it got.
func (r *Replica) appendStamped(ctx context.Context, batches []byte, end int64, maxEpoch int32, age time.Duration) (int64, error) {
	for len(batches) > 0 {
		b, rest, err := batch.Cut(batches)
		if err != nil {
			return end, err
		}
		// The checksum covers neither of these.
		if b.BaseOffset() != end || b.LeaderEpoch() > maxEpoch {
			return end, storage.ErrOutOfRange
		}
		if err := r.log.AppendStamped(ctx, b, age); err != nil {
			return end, err
		}
		end, batches = b.NextOffset(), rest
	}
	return end, nil
}
