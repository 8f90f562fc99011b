package replica

import (
	"context"
	"errors"
	"time"

	"google.golang.org/grpc/mem"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/wire"
	"github.com/leatstream/leat/storage"
)

// Progress is how far a leader's readers may go.
type Progress struct {
	// Committed is the offset after the last record that every in-sync replica has synced.
	Committed int64
	// Promised is the offset after the last record that any client may know of, from
	// this leader or an earlier one. Once Committed has reached it, that is the end.
	Promised int64
	// Trimmed is the offset below which no in-sync replica has any record.
	Trimmed int64
	// Changed is closed when there is news.
	Changed <-chan struct{}
}

// Progress fails unless the replica leads and serves.
func (r *Replica) Progress() (Progress, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.servingLocked(); err != nil {
		return Progress{}, err
	}
	return Progress{Committed: r.committed, Promised: r.promisedLocked(), Trimmed: r.lead.trimmed, Changed: r.changed.Next()}, nil
}

func (r *Replica) servingLocked() error {
	switch {
	case r.retired != nil:
		return r.retired
	case r.state.GetLeader() != r.set.self:
		return r.Errorf(wire.NotLeader, "this node is not its leader")
	case r.log == nil && len(r.state.GetInSync()) > 1:
		return r.Errorf(wire.Unavailable, "another replica has to lead it: %v", r.faultLocked())
	case r.log == nil:
		return r.faultLocked()
	case r.lead == nil || !r.sure:
		return r.Errorf(wire.Unavailable, "its leader has restarted, and waits to compare its log with those of nodes %v", r.otherInSyncLocked())
	}
	return nil
}

func (r *Replica) otherInSyncLocked() (others []int32) {
	for _, node := range r.state.GetInSync() {
		if node != r.set.self {
			others = append(others, node)
		}
	}
	return others
}

// Append writes a valid batch, and calls acknowledge once, now or later, with its
// outcome. acknowledge must not block. Append waits only for the disk, until ctx ends.
// Share, unless it is nil, returns a new reference to b, to keep for the followers.
func (r *Replica) Append(ctx context.Context, b batch.Batch, share func([]byte) mem.Buffer, resentAfter time.Duration, acknowledge func(baseOffset int64, err error)) {
	r.take(b, share, resentAfter, acknowledge, func(epoch int32) (storage.Span, error) {
		span, err := r.log.Append(ctx, b, epoch, resentAfter)
		if errors.Is(err, storage.ErrOffline) {
			return span, r.Errorf(wire.OutcomeUnknown, "%v", err)
		}
		return span, r.Explain(err)
	})
}

// Refuse is Append for a batch that the topic does not take. A retry of one that was
// stored under earlier rules is acknowledged all the same.
func (r *Replica) Refuse(b batch.Batch, refusal error, resentAfter time.Duration, acknowledge func(baseOffset int64, err error)) {
	r.take(b, nil, resentAfter, acknowledge, func(int32) (storage.Span, error) {
		if span, ok := r.log.Original(b); ok {
			return span, nil
		}
		return storage.Span{}, refusal
	})
}

// take has put find the batch its place in the log, and acknowledges it once that is committed.
func (r *Replica) take(b batch.Batch, share func([]byte) mem.Buffer, resentAfter time.Duration, acknowledge func(int64, error), put func(epoch int32) (storage.Span, error)) {
	var (
		lead *leadership
		end  int64 // the log's, before the batch
		span storage.Span
	)
	allowed := func() (err error) {
		if err = r.servingLocked(); err == nil {
			lead, err = r.lead, r.writableLocked()
		}
		if err == nil {
			err = r.checkRetryLocked(resentAfter)
		}
		return err
	}
	change := func() (err error) {
		end = r.log.Offsets().Appended
		if span, err = put(lead.epoch); err == nil && span.Base == end { // or else it is a retry
			r.traffic.In.Add(b.Count(), len(b))
		}
		return err
	}
	r.write(allowed, change, func(err error) {
		switch {
		case err != nil:
			acknowledge(0, err)
		case r.lead != lead:
			acknowledge(0, r.Errorf(wire.OutcomeUnknown, "its leader changed"))
		default:
			lead.waiters = append(lead.waiters, waiter{span, acknowledge})
			if share != nil && span.Base == end && len(b) >= minFreshBytes { // a duplicate is not what was stored
				r.set.fresh.add(place{lead, end}, share(b), lead.takers())
			}
		}
	})
}

// checkRetryLocked keeps a log that has lost batches from taking their retries for
// new ones. If no replica mends it, first attempts go on, as they cannot be that.
func (r *Replica) checkRetryLocked(resentAfter time.Duration) error {
	if len(r.state.GetReplicas()) > 1 && !r.log.KnowsProducers() && (resentAfter > 0 || r.hopesForPatchLocked()) {
		return r.Errorf(wire.Unavailable, "it could take a retry for a new batch until it is mended from another replica")
	}
	return nil
}

// Read is [storage.Log.Read] into pooled memory, for a caller to whom [Replica.Progress]
// has answered. It returns nil if there is nothing to read. Damage is a passing error
// for as long as another replica may mend it.
func (r *Replica) Read(from, below int64, maxBytes int) (mem.Buffer, error) {
	pool := r.set.cfg.Pool
	memory := new([]byte)
	data, err := r.log.Read(from, below, maxBytes, func(size int) []byte {
		memory = pool.Get(size)
		return *memory
	})
	if len(data) == 0 {
		pool.Put(memory)
		return nil, r.ExplainRead(err)
	}
	*memory = data
	return mem.NewBuffer(memory, pool), nil
}
