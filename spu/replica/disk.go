package replica

import (
	"context"
	"errors"
	"time"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/storage"
)

// disk is a replica's log, and how that is doing.
type disk struct {
	log     *storage.Log // nil until it has opened, and then the same for good
	openErr error
	triedAt time.Time // when opening it was last made a chore

	writing bool // writeMu's holder is at work on the log
	cutting bool // and is making it shorter
	ends    storage.Offsets
	// busySince is when the disk last got anywhere, or zero if it has nothing to do.
	busySince time.Time
}

// Log is for a caller to whom [Replica.Progress] has answered.
func (r *Replica) Log() *storage.Log {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log
}

// AwaitOpen waits a moment for a new replica's log, which spares its first clients a retry.
func (r *Replica) AwaitOpen(ctx context.Context) {
	r.mu.Lock()
	if r.retired != nil || r.log != nil || r.openErr != nil {
		r.mu.Unlock()
		return
	}
	changed, patience := r.changed.Next(), r.triedAt.Add(retryInterval).Sub(r.set.cfg.Now())
	r.mu.Unlock()
	select {
	case <-changed:
	case <-time.After(patience):
	case <-ctx.Done():
	}
}

// open is a chore. A log that is beyond repair starts afresh, but only once the
// controller counts on it no more.
func (r *Replica) open() {
	r.mu.Lock()
	wanted, ruined := r.retired == nil && r.log == nil, r.ruinedLocked()
	spare := !r.inSyncLocked(r.set.self) && r.state.GetLeader() != 0
	r.mu.Unlock()
	if !wanted || ruined && (!spare || r.set.cfg.Store.RemoveLog(r.id) != nil) {
		return
	}
	log, err := r.set.cfg.Store.OpenLog(r.id, storage.LogConfig{OnSync: r.settle})
	r.set.chores.noteDone(r.set.cfg.Now())
	r.update(func() {
		if err != nil && r.openErr == nil {
			r.logger().Error("a partition is offline", "error", err)
		}
		if r.log, r.openErr = log, err; err == nil {
			r.committed = log.Offsets().Start
		}
		r.configureLocked()
		r.changed.Wake()
	})
}

// configureLocked has the topic's settings take effect.
func (r *Replica) configureLocked() {
	if r.log != nil {
		r.log.SetSegmentBytes(r.Topic().GetConfig().GetSegmentBytes())
	}
	if r.lead != nil {
		r.lead.expiresAt, r.lead.weighed = time.Time{}, 0
	}
}

// retryOpenLocked has a log that did not open tried again now and then.
func (r *Replica) retryOpenLocked(now time.Time) {
	if r.openErr != nil && overdue(r.triedAt, retryInterval, now) {
		r.triedAt = now
		r.set.chores.opening.add(r)
		r.set.cfg.Chore()
	}
}

// ruinedLocked reports whether the log is too damaged to open, or half removed.
func (r *Replica) ruinedLocked() bool {
	return errors.Is(r.openErr, storage.ErrCorrupt) || errors.Is(r.openErr, storage.ErrClosed)
}

// faultLocked returns why the log takes no writes, if it does not.
func (r *Replica) faultLocked() error {
	switch {
	case r.log != nil:
		return r.Explain(r.log.Err())
	case r.openErr != nil:
		return r.Explain(r.openErr)
	default:
		return r.Errorf(wire.Unavailable, "it is being opened")
	}
}

// watchDiskLocked reports whether the disk has work to do.
func (r *Replica) watchDiskLocked(now time.Time) bool {
	before := r.ends.Synced
	r.ends = r.log.Offsets()
	busy := r.writing || r.ends.Synced < r.ends.Appended
	if !busy {
		r.busySince = time.Time{}
	} else if r.busySince.IsZero() || r.ends.Synced != before {
		r.busySince = now
	}
	return busy
}

func (r *Replica) stuckLocked(now time.Time) bool {
	return !r.busySince.IsZero() && overdue(r.busySince, maxLag, now)
}

// write changes the log if allowed, which is called with the lock, returns nil.
// Then done is called with the lock and the outcome.
func (r *Replica) write(allowed func() error, change func() error, done func(error)) {
	r.writeMu.Lock()
	defer r.writeMu.Unlock()
	r.mu.Lock()
	err := allowed()
	if r.writing = err == nil; r.writing {
		r.watchDiskLocked(r.set.cfg.Now())
		r.stirLocked()
		r.mu.Unlock()
		err = change()
		r.mu.Lock()
		r.writing = false
	}
	defer r.mu.Unlock()
	done(err)
	r.settleLocked()
}

// tailLocked is where the log ends.
func (r *Replica) tailLocked() *leatv1.Tail { return r.tailAt(r.log.Offsets().Appended) }

func (r *Replica) tailAt(offset int64) *leatv1.Tail {
	return &leatv1.Tail{Offset: offset, Epoch: r.log.EpochBefore(offset)}
}

func sameTail(a, b *leatv1.Tail) bool {
	return a.GetOffset() == b.GetOffset() && a.GetEpoch() == b.GetEpoch()
}

func longer(a, b *leatv1.Tail) bool {
	return a.GetEpoch() > b.GetEpoch() || a.GetEpoch() == b.GetEpoch() && a.GetOffset() > b.GetOffset()
}
