package client

import (
	"cmp"
	"context"
	"time"

	"github.com/leatstream/leat/internal/wire"
)

// lastWord is the extra time for an answer from a leader that has been refusing a
// batch. Without the answer, a write that was never stored would end as unknown.
const lastWord = time.Second

// run is the producer's life in the background.
func (p *Producer) run(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	p.streams.Go(func() { p.expireStalled(ctx) })
	p.end(p.router.run(ctx))
	cancel()
	p.streams.Wait()
}

// end fails every queued record, and all later ones.
func (p *Producer) end(cause error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ended = cmp.Or(p.ended, cause)
	for _, q := range p.queues {
		q.fail(cause)
	}
}

// expireStalled fails each queue that gets nowhere for the client's timeout.
func (p *Producer) expireStalled(ctx context.Context) {
	timeout := p.client.timeout
	for wait := timeout; wire.Pause(ctx, wait); {
		wait = timeout
		p.mu.Lock()
		for _, q := range p.queues {
			if len(q.batches) == 0 {
				continue
			}
			if left := q.timeLeft(); left > 0 {
				wait = min(wait, left)
			} else {
				q.fail(q.stalled())
			}
		}
		p.mu.Unlock()
	}
}

// timeLeft is how long a queue may yet get nowhere.
func (q *queue) timeLeft() time.Duration {
	if q.owner.patient || q.batches[0].linger != nil {
		return q.owner.client.timeout
	}
	left := q.owner.client.timeout - time.Since(q.movedAt)
	if q.sent > 0 && isExcuse(q.setback) {
		left += lastWord
	}
	return left
}

// stalled says why a queue has got nowhere, in the cluster's words if it has given any.
func (q *queue) stalled() error {
	timeout, setback := q.owner.client.timeout, q.owner.router.watch.explain(q.setback)
	if isExcuse(setback) {
		return wire.Unavailable.Errorf("partition %d took no records for %s: %v", q.partition, timeout, setback)
	}
	return gaveUp(wire.Unavailable.Errorf("partition %d did not answer for %s", q.partition, timeout), setback)
}
