package replica

import (
	"time"

	"github.com/leatstream/leat/storage"
)

// trimming is the moving of a replica's own start, whatever its role.
type trimming struct {
	to           int64 // never past the committed offset
	failingSince time.Time
}

// failing reports whether the replica is holding up the others' retention.
func (t trimming) failing(now time.Time) bool {
	return !t.failingSince.IsZero() && overdue(t.failingSince, maxLag, now)
}

func (r *Replica) trimDueLocked() bool {
	return r.retired == nil && r.trimming.to > r.ends.Start && r.log.Err() == nil
}

func (r *Replica) trimLocked() {
	if r.trimDueLocked() {
		r.set.untrimmed.add(r)
	} else {
		r.trimming.failingSince = time.Time{}
	}
}

// Trim does the work on files that retention, truncation and refills call for,
// which may take a while. It costs nothing if there is none.
func (s *Set) Trim() {
	var (
		due   []*Replica
		trims []storage.Trim
	)
	for _, r := range s.untrimmed.takeAll() {
		r.refill()
		r.weigh()
		r.mu.Lock()
		if to := r.trimming.to; r.trimDueLocked() {
			due, trims = append(due, r), append(trims, storage.Trim{Log: r.log, Start: to, Epoch: r.log.EpochBefore(to)})
		}
		r.mu.Unlock()
	}
	if len(trims) > 0 {
		for i, err := range s.cfg.Store.Trim(trims) {
			due[i].trimmed(err)
		}
	}
}

func (r *Replica) trimmed(err error) {
	r.update(func() {
		if t := &r.trimming; err == nil {
			t.failingSince = time.Time{}
		} else if t.failingSince.IsZero() && r.retired == nil {
			t.failingSince = r.set.cfg.Now()
			r.logger().Warn("cannot remove old records", "error", err)
		}
	})
}
