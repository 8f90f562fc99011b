package client

import (
	"errors"
	"math/bits"
	"slices"
	"time"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A partition's batches grow and shrink between these sizes with its traffic.
const (
	minBatchSize = 2 << 10
	maxBatchSize = 512 << 10
)

// A queue is one partition's unsettled batches, oldest first. They are sent and
// settled in that order. All its methods need the producer's lock.
type queue struct {
	owner     *Producer
	partition int
	identity  batch.Producer // of the next batch to close
	nextSize  int            // the capacity of the next batch to open

	batches []*pendingBatch // only the last can be open
	sent    int             // how many of them are out on stream
	halted  bool            // one of those has failed, so no more follow it

	stream *produceStream // nil while the router looks for the leader
	listed bool           // among the stream's ready queues

	movedAt time.Time // when the queue last got anywhere
	setback error     // the latest obstacle since then
}

func (q *queue) hasRoomFor(size int) bool {
	return len(q.batches) > 0 && q.batches[len(q.batches)-1].hasRoomFor(size)
}

// add puts a record in the open batch, which has room for it.
func (q *queue) add(record *batch.Record) Receipt {
	b := q.batches[len(q.batches)-1]
	b.add(record)
	return Receipt{Partition: q.partition, batch: b, index: b.count - 1}
}

// closeAndPlan lets any open batch go, and returns the capacity for the next.
func (q *queue) closeAndPlan(firstRecordSize int) int {
	if n := len(q.batches); n > 0 {
		q.closeBatch(q.batches[n-1])
		q.offer()
	}
	p, planned := q.owner, q.nextSize
	if share := p.bufferSize / (2 * len(p.queues)); p.linger > 0 {
		planned = share // as it may gather for long
	} else if len(p.queues) > 1 {
		planned = min(planned, 1<<bits.Len(uint(share/2))) // or the first few would leave the others no room
	}
	return max(min(max(planned, minBatchSize), p.batchSize), batch.HeaderSize+firstRecordSize)
}

// openBatch starts a batch, to which the caller adds a record before it unlocks.
func (q *queue) openBatch(capacity int) {
	q.push(newPendingBatch(q.owner.client.pool, capacity))
	q.beginLinger()
	q.offer()
}

func (q *queue) push(b *pendingBatch) {
	if n := len(q.batches); n > 0 {
		q.closeBatch(q.batches[n-1]) // another sender may have opened it meanwhile
	} else {
		q.movedAt = time.Now()
	}
	q.batches = append(q.batches, b)
}

func (q *queue) closeBatch(b *pendingBatch) {
	if b.payload != nil {
		return
	}
	q.endLinger(b)
	*b.memory = b.builder.Finish()
	b.payload = newPayload(b.memory, q.owner.client.pool, q.owner.rules.compression, q.number(b))
	roomy := 2 << bits.Len(uint(len(*b.memory)-1)) // the power of two that fits it twice
	q.nextSize = min(max(roomy, q.nextSize/2), maxBatchSize)
}

// sealLatest returns work for a sender that has to wait anyway, to be done without the
// lock. It has two cores compress, as the stream is busy with the batches before that one.
func (q *queue) sealLatest() func() {
	if len(q.batches) == q.sent || q.batches[len(q.batches)-1].payload == nil {
		return func() {}
	}
	latest := q.batches[len(q.batches)-1].payload
	latest.buffer.Ref()
	return func() {
		defer latest.buffer.Free()
		latest.seal()
	}
}

// number returns the identity of a batch, which is the queue's next unless it has its own.
func (q *queue) number(b *pendingBatch) batch.Producer {
	if b.rising != nil {
		return *b.rising
	}
	return advance(&q.identity, b.count)
}

// sendable reports whether the next batch should go now. An open one waits
// until nothing is in flight, gathering records meanwhile.
func (q *queue) sendable() bool {
	if q.halted || q.sent == len(q.batches) || q.sent == batch.MaxInFlight {
		return false
	}
	next := q.batches[q.sent]
	return next.payload != nil || q.sent == 0 && next.linger == nil
}

// offer lets the stream know if there is something to send.
func (q *queue) offer() {
	if q.stream != nil && !q.listed && q.sendable() {
		q.listed = true
		q.stream.ready = append(q.stream.ready, q)
		q.stream.wake.Raise()
	}
}

// takeNext marks the next batch as in flight.
func (q *queue) takeNext() *pendingBatch {
	b := q.batches[q.sent]
	q.closeBatch(b)
	q.sent++
	if b.firstSent.IsZero() {
		b.firstSent = time.Now()
	}
	return b
}

// answered takes in the leader's answer for a batch in flight. A refusal can
// overtake the acknowledgements of earlier batches, so it is acted on only when
// every answer is in.
func (q *queue) answered(b *pendingBatch, answer *leatv1.AppendResult) {
	b.answer = answer
	q.halted = q.halted || !stored(answer)
	for q.sent > 0 && stored(q.batches[0].answer) {
		q.sent--
		q.movedAt, q.setback = time.Now(), nil
		q.settleOldest(q.batches[0].answer.GetBaseOffset(), nil)
	}
	if q.halted && !slices.ContainsFunc(q.batches[:q.sent], func(b *pendingBatch) bool { return b.answer == nil }) {
		q.recover(refusal(q.batches[0].answer))
	}
	q.offer()
}

// recover deals with the reason why the oldest batch was not acknowledged.
func (q *queue) recover(cause error) {
	q.recall()
	q.setback = cause
	switch {
	case errors.Is(cause, wire.UnknownProducer) && len(q.batches) > 0 && q.batches[0].rising != nil:
		q.batches[0].maybeStored = true // by some earlier producer
		q.fail(cause)
	case errors.Is(cause, wire.UnknownProducer) && !slices.ContainsFunc(q.batches, func(b *pendingBatch) bool { return b.maybeStored }):
		q.renumber()
	case errors.Is(cause, wire.Invalid) && !errors.Is(cause, wire.Nonconforming) && len(q.batches) > 0 && q.batches[0].payload.compressed():
		q.expand()
	case errors.Is(cause, wire.Nonconforming) && q.owner.shared:
		q.fail(wire.Unavailable.Errorf("the topic's schemas have just changed, and a value that was sent along with these no longer conforms, so send them again: %v", cause))
	case !wire.Passing(cause):
		q.fail(cause)
	case len(q.batches) > 0 && q.timeLeft() <= 0:
		q.fail(q.stalled())
	}
	q.leaveStream()
	q.owner.router.reroute(q.partition, cause)
}

// leaveStream gives up on the present leader, if there is one.
func (q *queue) leaveStream() {
	q.recall()
	if s := q.stream; s != nil {
		q.stream, q.listed = nil, false
		if s.queues--; s.queues == 0 {
			s.close()
		}
	}
}

// recall ends the present attempt at every batch in flight. One with no answer may
// yet be stored, and an answer that still comes is ignored.
func (q *queue) recall() {
	for _, b := range q.batches[:q.sent] {
		if b.answer.GetError() == nil || errors.Is(refusal(b.answer), wire.OutcomeUnknown) {
			b.maybeStored = true
		}
		b.answer = nil
		delete(q.stream.inFlight, b.attemptID)
	}
	q.sent, q.halted = 0, false
}

// renumber starts afresh on a partition that has forgotten this producer. That
// is safe only while none of the batches can have been stored.
func (q *queue) renumber() {
	q.identity = newIdentity()
	for _, b := range q.batches {
		if b.payload != nil {
			b.payload = b.payload.renumbered(q.number(b))
		}
	}
}

// expand has the closed batches go uncompressed, as every topic allows. It is for when
// the topic's compression has been altered since they were closed.
func (q *queue) expand() {
	for _, b := range q.batches {
		if b.payload.compressed() {
			b.payload = b.payload.expanded()
		}
	}
}

// fail settles every batch as refused or unknown.
func (q *queue) fail(cause error) {
	q.recall()
	p := q.owner
	for len(q.batches) > 0 {
		if p.failure == nil {
			p.failure = &DeliveryError{Cause: cause}
		}
		if b := q.batches[0]; b.maybeStored {
			p.failure.Unknown += b.count
			q.settleOldest(-1, unknown(cause))
		} else {
			p.failure.NotStored += b.count
			q.settleOldest(-1, cause)
		}
	}
}

func (q *queue) settleOldest(baseOffset int64, err error) {
	b := q.batches[0]
	q.endLinger(b)
	q.batches = slices.Delete(q.batches, 0, 1)
	b.settle(baseOffset, err)
	q.owner.buffer.Release(b.capacity)
}

// stored is true only of an explicit acknowledgement, never of an empty answer.
func stored(answer *leatv1.AppendResult) bool {
	_, ok := answer.GetOutcome().(*leatv1.AppendResult_BaseOffset)
	return ok
}

func refusal(answer *leatv1.AppendResult) error {
	if answer.GetError() == nil {
		return wire.OutcomeUnknown.Errorf("the leader's answer was empty")
	}
	return wire.FromProto(answer.GetError())
}
