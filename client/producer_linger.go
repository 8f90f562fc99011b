package client

import "time"

// beginLinger holds back the batch that has just been opened, if the producer lingers,
// the batch can take more and no sender is waiting for the room that it holds.
func (q *queue) beginLinger() {
	p, b := q.owner, q.batches[len(q.batches)-1]
	if p.linger == 0 || b.capacity > p.batchSize || p.blocked > 0 {
		return
	}
	b.linger = time.AfterFunc(p.linger, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		q.endLinger(b)
		q.offer()
	})
}

func (q *queue) endLinger(b *pendingBatch) {
	if b.linger == nil {
		return
	}
	b.linger.Stop()
	b.linger = nil
	if b == q.batches[0] {
		q.movedAt = time.Now() // lingering is not stalling
	}
}

// hurryLocked lets every lingering batch go.
func (p *Producer) hurryLocked() {
	if p.linger == 0 {
		return
	}
	for _, q := range p.queues {
		if n := len(q.batches); n > 0 {
			q.endLinger(q.batches[n-1])
			q.offer()
		}
	}
}
