package replica

import (
	"slices"
	"time"

	"google.golang.org/grpc/mem"

	"github.com/leatstream/leat/internal/batch"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/storage"
)

// refill has a follower discard the log that it last reported, and begin again
// where the leader's does. If that is lost, the next report calls for it again.
func (f *follower) refill(now time.Time) {
	f.ask(nil, now)
	f.refillDue = f.report
}

// missesStart reports whether the log's first batch does not follow on from what
// the follower has. It may do so although it begins below the log's start.
func (d *delivery) missesStart(batches mem.Buffer) bool {
	return d.from <= d.start && d.from < d.below && (batches == nil || batch.Batch(batches.ReadOnlyData()).BaseOffset() != d.from)
}

// planRefillLocked returns a refill that lacks only its origin, if one is due.
func (r *Replica) planRefillLocked(to *Link, out *envelope) *leatv1.Note {
	f := r.lead.follower(to)
	if f == nil || f.refillDue == nil || out.bytes >= envelopeBytes {
		return nil
	}
	refill := &leatv1.Refill{Reported: f.refillDue.GetTail(), Overtaken: f.refillDue.GetOvertaken()}
	f.refillDue = nil
	return r.noteLocked(&leatv1.Note{Body: &leatv1.Note_Refill{Refill: refill}})
}

func (r *Replica) sendRefill(note *leatv1.Note, out *envelope) {
	origin, err := r.log.Origin()
	r.update(func() {
		// Once deposed, the replica may itself have been cut or refilled.
		if err == nil && r.lead != nil && r.isCurrentLocked(note) {
			note.GetRefill().Origin = &leatv1.Tail{Offset: origin.Offset, Epoch: origin.Epoch}
			out.add(note, mem.SliceBuffer(origin.Producers))
		}
	})
}

// An orderedRefill waits for [Set.Trim], since deleting a log is slow.
type orderedRefill struct {
	allowed func() error
	origin  storage.Origin
}

func (r *Replica) heedRefill(from *Link, note *leatv1.Note, producers []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	refill := note.GetRefill()
	if r.allowAt(refill.GetReported(), from, note)() == nil && (r.following.overtaken || !refill.GetOvertaken()) {
		origin := storage.Origin{Offset: refill.GetOrigin().GetOffset(), Epoch: refill.GetOrigin().GetEpoch(), Producers: slices.Clone(producers)}
		r.following.refill = &orderedRefill{r.allowCutAt(refill.GetReported(), from, note), origin}
		r.set.untrimmed.add(r)
	}
}

// refill resets the committed offset together with the log, and so with its
// epochs and its producers.
func (r *Replica) refill() {
	r.mu.Lock()
	order := r.following.refill
	r.following.refill = nil
	r.mu.Unlock()
	if order == nil {
		return
	}
	r.write(order.allowed, func() error { return r.log.Reset(order.origin) }, func(err error) {
		ends := r.log.Offsets()
		r.committed, r.trimming.to = min(max(r.committed, ends.Start), ends.Appended), min(r.trimming.to, ends.Appended)
		if r.cutting = false; err == nil {
			r.sure, r.following.answerDue, r.following.overtaken, r.following.refill = false, true, false, nil
			r.logger().Info("discarded a log that the leader's does not follow on from", "start", ends.Start)
		}
	})
}
