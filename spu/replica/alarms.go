package replica

import (
	"slices"
	"sync"
	"time"
)

// alarms are the times at which otherwise idle replicas want a tick. The zero
// value is ready to use.
type alarms struct {
	mu       sync.Mutex
	at       map[*Replica]time.Time
	earliest time.Time // none is before it
}

func (a *alarms) set(r *Replica, at time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.at == nil {
		a.at = map[*Replica]time.Time{}
	}
	if len(a.at) == 0 || at.Before(a.earliest) {
		a.earliest = at
	}
	a.at[r] = at
}

func (a *alarms) cancel(r *Replica) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.at, r)
}

func (a *alarms) takeDue(now time.Time) (due []*Replica) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if now.Before(a.earliest) {
		return nil
	}
	a.earliest = time.Time{}
	for r, at := range a.at {
		if !now.Before(at) {
			due = append(due, r)
			delete(a.at, r)
		} else if a.earliest.IsZero() || at.Before(a.earliest) {
			a.earliest = at
		}
	}
	slices.SortFunc(due, byID)
	return due
}
