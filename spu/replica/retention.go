package replica

import (
	"math"
	"time"

	"google.golang.org/grpc/mem"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/wire"
)

// sizeSlack is the part of its limit by which an oversized log is cut short of it,
// so that the next append does not call for another trim.
const sizeSlack = 16

// retention is a leader's decision on where its partition starts.
type retention struct {
	// wanted is the start that a limit or an operator calls for. start is as much of
	// that as is committed, which followers are told, and trimmed is how far every
	// in-sync replica has got.
	wanted, start, trimmed int64

	expiresAt time.Time // no record does before
	weighed   int64     // the committed offset when the size was last looked into
}

// retainLocked moves the start. The leader's own log goes last, so that a start
// which a client has seen is one that any successor has too (I7).
func (r *Replica) retainLocked(now time.Time) {
	lead := r.lead
	r.expireLocked(now)
	lead.wanted = max(lead.wanted, r.ends.Start, r.trimming.to)
	for _, f := range lead.followers {
		lead.wanted = max(lead.wanted, f.start) // an earlier leader's decision
	}
	lead.start = min(lead.wanted, r.committed)

	followed := lead.start
	for _, f := range lead.followers {
		if lead.counts(f) {
			followed = min(followed, f.start)
		}
	}
	r.trimming.to = max(r.trimming.to, followed)
	if trimmed := min(followed, r.ends.Start); trimmed > lead.trimmed {
		lead.trimmed = trimmed
		r.changed.Wake()
	}
	if r.oversizedLocked() {
		r.set.untrimmed.add(r)
	}
}

// expireLocked goes by when the log took its records, not by the times that they bear.
func (r *Replica) expireLocked(now time.Time) {
	lead, ms := r.lead, r.Topic().GetConfig().GetRetentionMs()
	if ms <= 0 || lead.wanted >= r.committed || now.Before(lead.expiresAt) {
		return
	}
	keep := time.Duration(min(ms, math.MaxInt64/int64(time.Millisecond))) * time.Millisecond
	lead.wanted = max(lead.wanted, min(r.log.ArrivedBy(now.Add(-keep)), r.committed))
	if lead.wanted < r.committed {
		lead.expiresAt = r.log.ArrivedAt(lead.wanted).Add(keep)
		r.set.alarms.set(r, lead.expiresAt)
	}
}

// ageOf lets a follower that catches up know how old its batches are.
func (r *Replica) ageOf(batches mem.Buffer, now time.Time) time.Duration {
	if batches != nil {
		if arrived := r.log.ArrivedAt(batch.End(batches.ReadOnlyData()) - 1); !arrived.IsZero() {
			return max(now.Sub(arrived), 0)
		}
	}
	return 0
}

func (r *Replica) oversizedLocked() bool {
	lead, limit := r.lead, r.Topic().GetConfig().GetMaxPartitionBytes()
	return limit > 0 && lead != nil && r.sure && lead.weighed < r.committed && lead.start <= r.ends.Start && r.log.Bytes() > limit
}

// weigh finds the start that brings an oversized log within its limit.
func (r *Replica) weigh() {
	r.mu.Lock()
	due, lead, topic, committed := r.oversizedLocked(), r.lead, r.Topic(), r.committed
	r.mu.Unlock()
	if !due {
		return
	}
	limit := topic.GetConfig().GetMaxPartitionBytes()
	start, err := r.log.StartKeeping(limit-limit/sizeSlack, committed)
	r.update(func() {
		if err == nil && r.lead == lead && r.Topic() == topic {
			lead.wanted, lead.weighed = max(lead.wanted, start), committed
		}
	})
}

// Truncate has the records below start removed, which they are once
// [Progress.Trimmed] has reached it. Another leader may have to be asked again.
func (r *Replica) Truncate(start int64) (err error) {
	r.update(func() {
		if err = r.servingLocked(); err != nil {
			return
		}
		if end := r.promisedLocked(); start < 0 || start > end {
			err = r.Errorf(wire.OffsetOutOfRange, "it cannot start at offset %d, as it ends at %d", start, end)
			return
		}
		r.lead.wanted = max(r.lead.wanted, start)
	})
	return err
}
