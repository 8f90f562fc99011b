package replica

import (
	"google.golang.org/grpc/mem"

	"github.com/leatstream/leat/internal/batch"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/storage"
)

// questionLocked sends a follower the probe or cut that is due.
func (r *Replica) questionLocked(to *Link, out *envelope) {
	if f := r.lead.follower(to); f != nil && f.question != nil {
		out.add(r.noteLocked(f.question), nil)
		f.question = nil
	}
}

// A delivery is an extend whose batches have yet to be read.
type delivery struct {
	follower    *follower
	link        *Link
	lead        *leadership
	from, below int64
	start       int64 // the log's
}

// planDeliveryLocked returns what a follower is to be sent next, if anything.
func (r *Replica) planDeliveryLocked(to *Link) *delivery {
	f := r.lead.follower(to)
	if f == nil || !f.streaming {
		return nil
	}
	d := &delivery{follower: f, link: to, lead: r.lead, from: f.next, below: r.ends.Appended, start: r.ends.Start}
	if !r.lead.counts(f) && !to.mayCatchUp() {
		d.below = d.from
	}
	return d
}

// fetch reads batches back from the log, so a follower that is far behind has no
// memory held for it. Only one that is level may find them still at hand.
func (r *Replica) fetch(d *delivery) (mem.Buffer, storage.Compaction, error) {
	if none := (storage.Compaction{}); d.start <= d.from && d.from < d.below && r.log.Compaction() == none {
		if held := r.set.fresh.take(place{d.lead, d.from}); held != nil {
			return held, none, nil
		}
	}
	return r.readAsLeader(max(d.from, d.start), d.below, readBytes)
}

func (r *Replica) deliver(d *delivery, out *envelope) {
	batches, compaction, err := r.fetch(d)
	r.mu.Lock()
	defer r.mu.Unlock()
	f := d.follower
	if r.lead.follower(d.link) != f || !f.streaming || f.next != d.from {
		free(batches) // the log may since have been cut, or the follower rewound
		return
	}
	now := r.set.cfg.Now()
	if err == nil && d.missesStart(batches) {
		free(batches)
		if f.written > d.from {
			f.next = f.written // A late answer had rewound it, and it needs nothing so old.
		} else {
			f.refill(now)
		}
		r.promptLocked(f, now)
		return
	}
	if batches != nil || f.tellDue {
		extend := &leatv1.Extend{
			After: r.tailAt(d.from), Committed: r.committed, Promised: r.promisedLocked(),
			Start: r.lead.start, AgeMs: r.ageOf(batches, now).Milliseconds(),
		}
		extend.Compaction = compactionToProto(compaction)
		out.add(r.noteLocked(&leatv1.Note{Body: &leatv1.Note_Extend{Extend: extend}}), batches)
		f.told, f.toldStart, f.tellDue = r.committed, r.lead.start, false
	}
	if batches != nil {
		if f.synced == f.next {
			f.heardAt = now
		}
		f.next = batch.End(batches.ReadOnlyData())
		if !r.lead.counts(f) {
			f.flights = append(f.flights, flight{end: f.next, bytes: int64(batches.Len())})
			d.link.catchingUp.Add(int64(batches.Len()))
		}
	} else if d.from < d.below || err != nil {
		f.ask(nil, now) // the probe that follows has it tried again
	}
	r.promptLocked(f, now)
}

func free(batches mem.Buffer) {
	if batches != nil {
		batches.Free()
	}
}
