package replica

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/leatstream/leat/storage"
)

// removedAtOnce is how many deleted topics share a save of the store's catalog.
const removedAtOnce = 256

// chores are the logs that wait to be opened or removed. That takes the disk, so it
// is kept apart from following the controller, which a slow disk must not hold up.
type chores struct {
	opening, evicting queue

	mu      sync.Mutex
	deleted map[uint64]bool // topics
	doneAt  time.Time       // of the latest
}

func (c *chores) noteDone(now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.doneAt = now
}

// stalled reports whether none has been done for long, since one was added.
func (c *chores) stalled(addedAt, now time.Time) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return overdue(addedAt, maxLag, now) && overdue(c.doneAt, maxLag, now)
}

func (c *chores) addDeleted(topic uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.deleted == nil {
		c.deleted = map[uint64]bool{}
	}
	c.deleted[topic] = true
}

func (c *chores) takeDeleted() []uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer clear(c.deleted)
	return slices.Sorted(maps.Keys(c.deleted))
}

// DoChores opens and removes logs, and returns the deleted topics whose data is gone.
func (s *Set) DoChores() (removedTopics []uint64) {
	// A partition that has moved away and back loses its old log first.
	added := s.chores.opening.takeAll()
	s.evict(s.chores.evicting.takeAll())
	s.open(added)
	for topics := range slices.Chunk(s.chores.takeDeleted(), removedAtOnce) {
		removedTopics = append(removedTopics, s.remove(topics)...)
	}
	return removedTopics
}

// remove returns those of some deleted topics whose data it has removed.
func (s *Set) remove(topics []uint64) (removed []uint64) {
	err := s.cfg.Store.RemoveTopic(topics...)
	s.chores.noteDone(s.cfg.Now())
	switch half := len(topics) / 2; {
	case err == nil:
		return topics
	case errors.Is(err, storage.ErrClosed):
	case half > 0: // one that cannot go must not keep the others
		return slices.Concat(s.remove(topics[:half]), s.remove(topics[half:]))
	default:
		s.cfg.Logger.Error("cannot remove a deleted topic's data", "error", err)
	}
	return nil
}

func (s *Set) open(replicas []*Replica) {
	var opening errgroup.Group
	opening.SetLimit(max(s.cfg.OpenAtOnce, 1))
	for _, r := range replicas {
		if s.cfg.OpenAtOnce <= 1 {
			r.open()
		} else {
			opening.Go(func() error { r.open(); return nil })
		}
	}
	_ = opening.Wait() // a log that does not open is its own replica's trouble
}

// evict removes the logs of partitions that have moved away.
func (s *Set) evict(replicas []*Replica) {
	if len(replicas) == 0 {
		return
	}
	var ids []storage.LogID
	for _, r := range replicas {
		ids = append(ids, r.id)
	}
	err := s.cfg.Store.RemoveLog(ids...)
	s.chores.noteDone(s.cfg.Now())
	if err != nil {
		s.cfg.Logger.Error("cannot remove the data of partitions that have moved away", "error", err)
		return
	}
	for _, r := range replicas {
		r.update(func() { r.releasesDue = releaseAttempts })
	}
}
