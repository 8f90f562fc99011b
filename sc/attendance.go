package sc

import (
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/policy"
	"github.com/leatstream/leat/sc/store"
)

// As with leases, time is counted in ticks, so that a pause of the leader condemns nobody.
const (
	memberTick   = 250 * time.Millisecond
	memberTicks  = int(policy.MemberTimeout / memberTick)
	releaseTicks = int(time.Minute / memberTick)
)

// attendance is the members of all consumers, and when each was heard. It is in memory
// only, so a new leader gives each member a whole timeout (C4).
type attendance struct {
	loaded chan struct{} // closed by load

	mu      sync.Mutex
	rolls   map[rollKey]*roll
	members int
}

type rollKey struct {
	name, topic string
	topicID     uint64
}

func keyOf(ref *leatv1.ConsumerRef) rollKey {
	return rollKey{ref.GetName(), ref.GetTopic(), ref.GetTopicId()}
}

// A roll is the members of one consumer, by ID.
type roll struct {
	ref        *leatv1.ConsumerRef
	attendees  map[string]*attendee
	partitions int32 // how many have been shared out
}

type attendee struct {
	share       *leatv1.Share
	changed     wire.Broadcast // when the share is replaced, or the member goes
	silentTicks int
	// revokedTicks is how long each revoked partition has waited for its release.
	revokedTicks map[int32]int
}

func newAttendance() *attendance {
	return &attendance{loaded: make(chan struct{}), rolls: map[rollKey]*roll{}}
}

func (a *attendance) load(view store.View) {
	a.refresh(view, policy.Running(view)...)
	close(a.loaded)
}

// refresh takes some consumers' members from a view, and wakes those that have news.
func (a *attendance) refresh(view store.View, refs ...*leatv1.ConsumerRef) {
	for _, ref := range refs {
		shares, partitions := policy.Shares(view, ref)
		a.set(ref, shares, partitions)
	}
}

func (a *attendance) set(ref *leatv1.ConsumerRef, shares map[string]*leatv1.Share, partitions int32) {
	a.mu.Lock()
	defer a.mu.Unlock()
	r := a.rolls[keyOf(ref)]
	if r == nil {
		r = &roll{ref: ref, attendees: map[string]*attendee{}}
		a.rolls[keyOf(ref)] = r
	}
	r.partitions = partitions
	a.members += len(shares) - len(r.attendees)
	for id, member := range r.attendees {
		if shares[id] == nil {
			member.changed.Wake()
			delete(r.attendees, id)
		}
	}
	for id, share := range shares {
		if r.attendees[id] == nil {
			r.attendees[id] = new(attendee)
		}
		r.attendees[id].take(share)
	}
	if len(shares) == 0 {
		delete(a.rolls, keyOf(ref))
	}
}

func (m *attendee) take(share *leatv1.Share) {
	if share.GetGeneration() == m.share.GetGeneration() {
		return
	}
	revokedTicks := map[int32]int{}
	for _, grant := range share.GetGrants() {
		if grant.GetRevoked() {
			revokedTicks[grant.GetPartition()] = m.revokedTicks[grant.GetPartition()]
		}
	}
	m.share, m.revokedTicks = share, revokedTicks
	m.changed.Wake()
}

// hear renews a member. It returns its share, which is nil if the member is not there,
// and a channel that is closed when that changes.
func (a *attendance) hear(ref *leatv1.ConsumerRef, memberID string) (*leatv1.Share, <-chan struct{}) {
	a.mu.Lock()
	defer a.mu.Unlock()
	r := a.rolls[keyOf(ref)]
	if r == nil || r.attendees[memberID] == nil {
		return nil, nil
	}
	member := r.attendees[memberID]
	member.silentTicks = 0
	return member.share, member.changed.Next()
}

// outdated returns the consumers whose topics have grown or gone.
func (a *attendance) outdated(view store.View) (refs []*leatv1.ConsumerRef) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, r := range a.rolls {
		if count, err := policy.PartitionCount(view, r.ref); err != nil || count != r.partitions {
			refs = append(refs, r.ref)
		}
	}
	return refs
}

func (a *attendance) count() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.members
}

// tick returns the entries that remove silent members and take overdue partitions. What
// fails comes again with the next tick.
func (a *attendance) tick(logger *slog.Logger) (entries []*entry) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, r := range a.rolls {
		for id, member := range r.attendees {
			if member.silentTicks++; member.silentTicks > memberTicks {
				logger.Info("a consumer's member has gone silent", "consumer", r.ref.GetName(), "topic", r.ref.GetTopic())
				entries = append(entries, duty(func(l *policy.Ledger) error { return l.Leave(r.ref, id) }))
			} else if overdue := member.ageRevocations(); len(overdue) > 0 {
				logger.Warn("a group's member has not released its partitions in time", "consumer", r.ref.GetName(), "topic", r.ref.GetTopic())
				entries = append(entries, duty(func(l *policy.Ledger) error { return l.Take(r.ref, id, overdue) }))
			}
		}
	}
	return entries
}

func (m *attendee) ageRevocations() (overdue []*leatv1.Grant) {
	if len(m.revokedTicks) == 0 {
		return nil
	}
	for partition := range m.revokedTicks {
		m.revokedTicks[partition]++
	}
	return slices.DeleteFunc(slices.Clone(m.share.GetGrants()), func(grant *leatv1.Grant) bool {
		return m.revokedTicks[grant.GetPartition()] <= releaseTicks
	})
}
