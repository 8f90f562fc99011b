package replica

import (
	"cmp"
	"errors"
	"slices"
	"time"

	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/storage"
)

const (
	defaultTombstoneAge = 24 * time.Hour
	// restsAfterFailure is how long a log is left alone after a pass has failed.
	restsAfterFailure = 4
)

// A compactor has a node's logs compacted, one pass at a time. It looks at a replica
// only after news of it, or when the time has come that the log has named.
type compactor struct {
	news   queue
	agenda []appointment // in order of time
	booked map[*Replica]time.Time

	current *Replica
	pass    *storage.Pass
}

type appointment struct {
	at      time.Time
	replica *Replica
}

// compactable is what the compactor has last been told of a replica.
type compactable struct {
	committed int64
	config    *leatv1.TopicConfig
}

func (r *Replica) tellCompactorLocked() {
	if now := (compactable{r.committed, r.Topic().GetConfig()}); now.config.GetCompact() && now != r.compactable {
		r.compactable = now
		r.set.compactor.news.add(r)
	}
}

// compactionRules returns a nil log unless it is to be compacted.
func (r *Replica) compactionRules() (*storage.Log, storage.CompactionRules) {
	r.mu.Lock()
	defer r.mu.Unlock()
	config := r.Topic().GetConfig()
	rules := storage.CompactionRules{
		Below: r.committed, SeenBelow: r.committed, MaxKeys: r.set.cfg.CompactionKeys,
		TombstoneAge: cmp.Or(time.Duration(config.GetTombstoneMs())*time.Millisecond, defaultTombstoneAge),
	}
	if r.retired != nil || r.log == nil || r.log.Err() != nil || !config.GetCompact() || r.Topic().GetRestoring() {
		return nil, rules
	}
	if r.lead != nil {
		// Or else a follower that takes long to fill would have to start over for ever.
		for _, f := range r.lead.followers {
			if f.peer.link != nil && !f.report.GetUnfit() {
				rules.SeenBelow = min(rules.SeenBelow, f.written)
			}
		}
	}
	return r.log, rules
}

// Compact goes through about maxBytes more of a log that is due for compaction, and
// reports whether there was one. If there is none it costs next to nothing.
func (s *Set) Compact(maxBytes int) (worked bool) {
	c, now := &s.compactor, s.cfg.Now()
	for _, r := range c.news.takeAll() {
		_, rules := r.compactionRules()
		c.book(r, now.Add(rules.Rest()))
	}
	if c.pass == nil && !c.begin(now) {
		return false
	}
	r := c.current
	log, rules := r.compactionRules()
	if log == nil {
		s.StopCompacting()
		return true
	}
	more, err := c.pass.Step(maxBytes)
	if more {
		return true
	}
	s.StopCompacting()
	next := s.cfg.Now()
	if err != nil && !errors.Is(err, storage.ErrClosed) {
		next = next.Add(max(restsAfterFailure*rules.Rest(), retryInterval))
		r.logger().Warn("a partition could not be compacted, and will be tried again", "error", err)
		r.settle() // It may have come across damage.
	}
	c.cancel(r)
	c.book(r, next)
	return true
}

// StopCompacting abandons the pass that is under way, if any.
func (s *Set) StopCompacting() {
	if c := &s.compactor; c.pass != nil {
		c.pass.Abandon()
		c.current, c.pass = nil, nil
	}
}

// begin starts a pass over the log that has waited longest, if one is due.
func (c *compactor) begin(now time.Time) bool {
	for len(c.agenda) > 0 && !c.agenda[0].at.After(now) {
		r := c.agenda[0].replica
		c.cancel(r)
		log, rules := r.compactionRules()
		if log == nil {
			continue
		}
		switch at, wanted := log.NextPass(rules); {
		case !wanted:
		case at.After(r.set.cfg.Now()):
			c.book(r, at)
		default:
			c.current, c.pass = r, log.Compact(rules)
			return true
		}
	}
	return false
}

// book has a replica looked at, at that time or sooner.
func (c *compactor) book(r *Replica, at time.Time) {
	if booked, found := c.booked[r]; found && !booked.After(at) {
		return
	}
	c.cancel(r)
	if c.booked == nil {
		c.booked = map[*Replica]time.Time{}
	}
	c.booked[r] = at
	i, _ := slices.BinarySearchFunc(c.agenda, at, func(a appointment, at time.Time) int { return cmp.Or(a.at.Compare(at), -1) })
	c.agenda = slices.Insert(c.agenda, i, appointment{at, r})
}

func (c *compactor) cancel(r *Replica) {
	if _, found := c.booked[r]; found {
		delete(c.booked, r)
		c.agenda = slices.DeleteFunc(c.agenda, func(a appointment) bool { return a.replica == r })
	}
}
