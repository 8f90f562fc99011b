package sim

import (
	"errors"
	"slices"
	"time"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/history"
	"github.com/leatstream/leat/internal/wire"
	"github.com/leatstream/leat/spu/replica"
)

const maxQueuedBatches = 8

// A producer pipelines idempotent batches, and retries them as package client does.
type producer struct {
	*partition
	records  *history.Producer
	identity batch.Producer
	queue    []*pending
	sent     int // of the queue, on this connection
	route    route
	conn     *connection
	failures int
	resting  bool
	patience time.Duration // with a node that does not answer
	movedAt  time.Duration
}

type pending struct {
	records     []*history.Record
	payload     batch.Batch
	firstSent   time.Duration
	maybeStored bool
	answered    bool
	offset      int64
	err         error
}

func newProducer(p *partition) *producer {
	pr := &producer{partition: p, patience: pick(p.Rand, time.Second, 3*time.Second, 8*time.Second)}
	pr.startAfresh()
	p.every(500*time.Millisecond, func() bool {
		if pr.sent > 0 && p.now-pr.movedAt > pr.patience {
			pr.retry()
		}
		if !p.quiet && p.chance(0.3) {
			pr.produce()
		}
		return true
	})
	return pr
}

func (p *producer) startAfresh() {
	p.records, p.identity, p.queue = p.seen.Producer(), batch.Producer{ID: p.Int64()}, nil
}

func (p *producer) produce() {
	if len(p.queue) == maxQueuedBatches {
		return
	}
	size := pick(p.Rand, p.sizes...)
	var builder batch.Builder
	b := &pending{}
	for i := range 1 + p.Int64N(3) {
		record, sent := p.nextRecord(i, size)
		b.records = append(b.records, record)
		builder.Add(sent)
	}
	b.payload = builder.Finish()
	b.payload.Seal(p.identity)
	p.identity.Sequence = b.payload.NextSequence()
	p.queue = append(p.queue, b)
	p.send()
}

func (p *producer) send() {
	if p.resting || p.sent == len(p.queue) {
		return
	}
	if p.conn == nil {
		p.route = p.lookUp(p.route)
		if p.conn = p.connect(p.route, p.retry); p.conn == nil {
			p.retry()
			return
		}
	}
	if p.sent == 0 {
		p.movedAt = p.now
	}
	for ; p.sent < len(p.queue); p.sent++ {
		p.attempt(p.conn, p.queue[p.sent])
	}
}

func (p *producer) attempt(conn *connection, b *pending) {
	if b.firstSent == 0 {
		b.firstSent = p.now
	}
	resentAfter := p.now - b.firstSent
	conn.request(func(r *replica.Replica) {
		var end int64
		if log := r.Log(); log != nil {
			end = log.Offsets().Appended
		}
		conn.server.tracef("is given %v for %s, which ends at %d", b.records, p.name, end)
		p.noteOffer(end, b)
		lent, told := slices.Clone([]byte(b.payload)), false
		conn.server.appending = true
		defer func() {
			conn.server.appending = false
			p.pool.Put(&lent)
		}()
		r.Append(p.ended, lent, nil, resentAfter, func(offset int64, err error) {
			if told {
				p.failf("node %d answered %v twice", conn.server.id, b.records)
			}
			if told = true; err == nil && offset < end {
				p.count(duplicate)
			}
			conn.server.tracef("answers %v: offset %d, %v", b.records, offset, err)
			conn.reply(func() { p.hear(b, offset, err) })
		})
	})
}

// hear acts on a refusal only when every answer is in, as it can overtake them.
func (p *producer) hear(b *pending, offset int64, err error) {
	b.answered, b.offset, b.err = true, offset, err
	if err == nil {
		for i, record := range b.records {
			record.Acknowledged(offset + int64(i))
		}
	}
	for p.sent > 0 && p.queue[0].answered && p.queue[0].err == nil {
		p.queue, p.sent, p.failures, p.movedAt = p.queue[1:], p.sent-1, 0, p.now
	}
	if p.sent == 0 || slices.ContainsFunc(p.queue[:p.sent], func(b *pending) bool { return !b.answered }) {
		return
	}
	oldest := p.queue[0]
	cause := oldest.err
	p.retry()
	lostItsPlace := errors.Is(cause, wire.SequenceGap) || errors.Is(cause, wire.UnknownProducer)
	switch {
	case wire.Passing(cause):
	case errors.Is(cause, wire.DiskFull), lostItsPlace && (p.excused || p.mayForgetProducers()), errors.Is(cause, wire.Corrupt) && p.beenAlone:
		p.giveUp()
	default:
		p.failf("a producer of %s cannot go on with %v: %v", p.name, oldest.records, cause)
		p.giveUp()
	}
}

// retry ends the present attempt at every batch in flight.
func (p *producer) retry() {
	for _, b := range p.queue[:p.sent] {
		b.maybeStored = b.maybeStored || !b.answered || b.err == nil || errors.Is(b.err, wire.OutcomeUnknown)
		b.answered = false
	}
	p.conn.abandon()
	p.conn, p.sent, p.resting = nil, 0, true
	if p.failures++; p.failures > 3 && p.chance(0.02) {
		p.giveUp() // as at a deadline
	}
	p.after(p.backoff(p.failures), func() {
		p.resting = false
		p.send()
	})
}

func (p *producer) giveUp() {
	for _, b := range p.queue {
		if !b.maybeStored {
			p.count(refusal)
			for _, record := range b.records {
				record.Refused()
			}
		}
	}
	p.startAfresh()
}
