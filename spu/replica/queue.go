package replica

import "sync"

// A queue is replicas that wait for a turn, each at most once. The zero value is
// ready to use.
type queue struct {
	mu      sync.Mutex
	order   []*Replica
	waiting map[*Replica]bool
}

// add reports whether r was not waiting already.
func (q *queue) add(r *Replica) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.waiting[r] {
		return false
	}
	if q.waiting == nil {
		q.waiting = map[*Replica]bool{}
	}
	q.waiting[r], q.order = true, append(q.order, r)
	return true
}

// take returns the replica that has waited longest, or nil.
func (q *queue) take() *Replica {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.order) == 0 {
		return nil
	}
	r := q.order[0]
	q.order[0], q.order = nil, q.order[1:]
	delete(q.waiting, r)
	return r
}

func (q *queue) takeAll() []*Replica {
	q.mu.Lock()
	defer q.mu.Unlock()
	all := q.order
	q.order, q.waiting = nil, nil
	return all
}
