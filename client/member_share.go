package client

import (
	"context"
	"slices"
	"time"

	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A hold is a member's state for one grant of a partition.
type hold struct {
	partition  int
	generation uint64
	sub        *subscription // nil until the stored position is known

	announced bool      // the application has been given the partition
	reported  bool      // and has been told that it is losing it
	revokedAt time.Time // zero unless the member is to release it
	stopped   bool      // no more of its records are yielded or finished
	gone      bool      // it has been released, or lost

	yielded          int64 // the offset after the last record known to be yielded
	finished, stored *leatv1.Position
	beginning        *leatv1.Position // the oldest record, if that is where the hold began

	marked    *leatv1.Position // in the latest checkpoint
	committed int64            // the offset that checkpoints are known to have stored
}

func (h *hold) revoked() bool { return !h.revokedAt.IsZero() }

// takeShare brings the holds into line with what the controller says.
func (m *member) takeShare(share *leatv1.Share) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.halted != nil || share.GetGeneration() < m.generation && !share.GetExpired() {
		return
	}
	former := m.holds
	m.generation, m.holds = share.GetGeneration(), map[int]*hold{}
	for _, grant := range share.GetGrants() {
		partition := int(grant.GetPartition())
		h := former[partition]
		if h != nil && h.generation == grant.GetGeneration() {
			delete(former, partition)
		} else {
			h = &hold{partition: partition, generation: grant.GetGeneration()}
		}
		if m.holds[partition] = h; grant.GetRevoked() && !h.revoked() {
			h.revokedAt = time.Now()
			if h.finished == h.beginning {
				h.finished = h.stored // its next holder begins at whichever is the oldest by then
			}
			m.unsubscribeLocked(h.sub)
			m.alert()
		}
	}
	for _, h := range former {
		m.loseLocked(h)
	}
	m.chores.Raise()
}

// stopLocked has a hold yield nothing more, and keeps what is finished.
func (m *member) stopLocked(h *hold) {
	if h.stopped {
		return
	}
	m.catchUpLocked()
	if m.reading.hold() == h {
		h.yielded = max(h.yielded, m.yieldedLocked())
	}
	if h.yielded > h.finished.GetOffset() {
		m.forfeitLocked(h)
	}
	if h.announced && !h.reported {
		m.unreported = append(m.unreported, h.partition)
	}
	h.stopped = true
	delete(m.passed, h)
	m.unsubscribeLocked(h.sub)
	m.alert()
	m.chores.Raise()
}

// loseLocked ends a hold that the controller no longer honours.
func (m *member) loseLocked(h *hold) {
	if !h.stopped && h.yielded > h.stored.GetOffset() {
		m.forfeitLocked(h)
	}
	m.stopLocked(h)
	h.gone = true
}

func (m *member) forfeitLocked(h *hold) {
	if !slices.Contains(m.forfeited, h.partition) {
		m.forfeited = append(m.forfeited, h.partition)
	}
}

// handOver stops the revoked holds that the loop has no part in, or has kept too long.
// It returns how long the next of the others may wait, or else limit.
func (m *member) handOver(limit time.Duration) time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, h := range m.holds {
		if !h.revoked() || h.stopped {
			continue
		}
		if left := m.settings.handOver - time.Since(h.revokedAt); left > 0 && m.needsLoopLocked(h) {
			limit = min(limit, left)
		} else {
			m.stopLocked(h)
		}
	}
	return limit
}

func (m *member) needsLoopLocked(h *hold) bool {
	inUse := m.reading.hold() == h && (m.looping || m.inHandLocked())
	unflushed := m.settings.beforeCommit != nil && m.passed[h] != nil
	return h.announced && (inUse || unflushed || m.settings.onRevoked != nil)
}

// adopt begins to read the partitions that are newly granted. With clamp, one that is
// at this consumer's own start may begin at its oldest record instead.
func (m *member) adopt(ctx context.Context, clamp bool) error {
	m.mu.Lock()
	fresh := m.holdsLocked(func(h *hold) bool { return h.sub == nil })
	m.mu.Unlock()
	stored, err := m.describe(ctx, partitionsOf(fresh))
	if err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, h := range fresh {
		if h.stopped || h.revoked() {
			continue
		}
		s, o := stored[h.partition], m.offsets[h.partition]
		position, err := m.resume(m.ref.GetName(), s)
		if err != nil {
			return err
		}
		unread := s.GetOldest() || clamp && s.GetPosition().GetChainDigest() == 0 && position.GetOffset() == m.settings.start(o)
		h.stored = position
		if s.GetOldest() {
			// Storing where that is lets the consumer be told of what it misses from here on (G3).
			position = m.firstPosition(o.GetStart())
			h.beginning = position
		}
		h.sub, h.finished = &subscription{partition: h.partition, position: position, orOldest: unread, hold: h}, position
		m.subscribeLocked(h.sub)
		m.alert()
	}
	return nil
}

// holdsLocked returns the holds that are not stopped and are wanted, by partition.
func (m *member) holdsLocked(wanted func(*hold) bool) (holds []*hold) {
	for _, h := range m.holds {
		if !h.stopped && wanted(h) {
			holds = append(holds, h)
		}
	}
	slices.SortFunc(holds, func(a, b *hold) int { return a.partition - b.partition })
	return holds
}

func partitionsOf(holds []*hold) []int {
	return convert(holds, func(h *hold) int { return h.partition })
}
