package storage

import (
	"container/list"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/leatstream/leat/internal/batch"
)

const (
	// A log forgets its least recent producers beyond this number or this age.
	maxProducers   = 10_000
	maxProducerAge = 7 * 24 * time.Hour
	// resendSlack allows for a resent batch's time in transit, and for the
	// difference between the clocks of two leaders.
	resendSlack = 30 * time.Second
)

// producers remembers each producer's latest batches, to keep its order and
// spot its retries.
type producers struct {
	byID   map[int64]*list.Element
	recent list.List // of *producer, the one that wrote last at the back
	// forgotten is the latest time, in Unix milliseconds, at which a producer
	// that is no longer remembered may have written.
	forgotten int64
}

type producer struct {
	id        int64
	epoch     int16
	lastWrite int64          // Unix milliseconds
	batches   []writtenBatch // never empty; the latest last
}

type writtenBatch struct {
	sequence, nextSequence int32
	base                   int64
	digest                 uint32 // only of a rising producer
}

// span is that of the original, of which b is a retry.
func (w writtenBatch) span(b batch.Batch) Span {
	return Span{Base: w.base, End: w.base + b.NextOffset() - b.BaseOffset()}
}

func newProducers() *producers {
	return &producers{byID: map[int64]*list.Element{}, forgotten: math.MinInt64}
}

// check says whether b may be appended, or else was appended before.
func (ps *producers) check(b batch.Batch, now time.Time, resentAfter time.Duration) (original Span, duplicate bool, err error) {
	id, sequence := b.ProducerID(), b.BaseSequence()
	if id == batch.NoProducer {
		return Span{}, false, nil
	} else if batch.IsRising(id) {
		return ps.checkRising(b, now, resentAfter)
	}
	element, known := ps.byID[id]
	if !known {
		return Span{}, false, ps.checkUnknown(b, now, resentAfter)
	}
	p := element.Value.(*producer)
	var expected int32
	switch {
	case b.ProducerEpoch() < p.epoch:
		return Span{}, false, fmt.Errorf("%w: producer %d has epoch %d, not %d", ErrProducerFenced, id, p.epoch, b.ProducerEpoch())
	case b.ProducerEpoch() == p.epoch:
		expected = p.batches[len(p.batches)-1].nextSequence
		for _, written := range p.batches {
			if sequence != expected && written.sequence == sequence && written.nextSequence == b.NextSequence() {
				return written.span(b), true, nil
			}
		}
	}
	if sequence != expected {
		return Span{}, false, fmt.Errorf("%w: producer %d is at sequence %d, not %d", ErrSequenceGap, id, expected, sequence)
	}
	return Span{}, false, nil
}

func (ps *producers) checkUnknown(b batch.Batch, now time.Time, resentAfter time.Duration) error {
	if b.BaseSequence() != 0 {
		return fmt.Errorf("%w: producer %d starts at sequence %d, not 0", ErrUnknownProducer, b.ProducerID(), b.BaseSequence())
	}
	if resentAfter > 0 && ps.mayHaveForgotten(now, resentAfter) {
		return fmt.Errorf("%w: producer %d may have been forgotten since it first sent this batch", ErrUnknownProducer, b.ProducerID())
	}
	return nil
}

// mayHaveForgotten reports whether a producer that wrote within age may be forgotten.
func (ps *producers) mayHaveForgotten(now time.Time, age time.Duration) bool {
	return ps.forgotten >= now.Add(-age).Add(-resendSlack).UnixMilli()
}

// record notes a batch that is in the log.
func (ps *producers) record(b batch.Batch, now time.Time) {
	if b.ProducerID() == batch.NoProducer {
		return
	}
	element, known := ps.byID[b.ProducerKey()]
	if !known {
		element = ps.add(&producer{id: b.ProducerKey()})
	}
	ps.recent.MoveToBack(element)
	p := element.Value.(*producer)
	if p.epoch != b.ProducerEpoch() && !batch.IsRising(p.id) {
		p.epoch, p.batches = b.ProducerEpoch(), nil
	}
	if len(p.batches) == batch.MaxInFlight {
		p.batches = slices.Delete(p.batches, 0, 1)
	}
	p.batches = append(p.batches, writtenBatch{b.BaseSequence(), b.NextSequence(), b.BaseOffset(), b.Digest()})
	p.lastWrite = now.UnixMilli()
	ps.expire(now)
}

// remembers reports whether a retry of b, which is in the log, would be known for one.
func (l *Log) remembers(b batch.Batch) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	element, known := l.producers.byID[b.ProducerKey()]
	return known && element.Value.(*producer).batches[0].base <= b.BaseOffset()
}

func (ps *producers) add(p *producer) *list.Element {
	element := ps.recent.PushBack(p)
	ps.byID[p.id] = element
	return element
}

func (ps *producers) expire(now time.Time) {
	for ps.recent.Len() > 0 {
		lastWrite := time.UnixMilli(ps.recent.Front().Value.(*producer).lastWrite)
		if ps.recent.Len() == maxProducers {
			ps.noteForgotten(lastWrite) // A compacted log has no trace of any before these.
		}
		if ps.recent.Len() <= maxProducers && now.Sub(lastWrite) <= maxProducerAge {
			return
		}
		ps.forget(ps.recent.Front())
	}
}

// before returns what is remembered of the batches below offset. It shares memory.
func (ps *producers) before(offset int64) *producers {
	past := newProducers()
	past.forgotten = ps.forgotten
	for element := ps.recent.Front(); element != nil; element = element.Next() {
		p := *element.Value.(*producer)
		if n := slices.IndexFunc(p.batches, func(b writtenBatch) bool { return b.base >= offset }); n >= 0 {
			p.batches = p.batches[:n]
		}
		if len(p.batches) > 0 {
			past.add(&p)
		}
	}
	return past
}

// forgetBefore forgets the producers that have no batch from offset on.
func (ps *producers) forgetBefore(offset int64) {
	for _, element := range ps.byID {
		if p := element.Value.(*producer); p.batches[len(p.batches)-1].base < offset {
			ps.forget(element)
		}
	}
}

func (ps *producers) forget(element *list.Element) {
	p := ps.recent.Remove(element).(*producer)
	delete(ps.byID, p.id)
	ps.noteForgotten(time.UnixMilli(p.lastWrite))
}

// noteForgotten notes that a batch written at that time may not be remembered.
func (ps *producers) noteForgotten(written time.Time) {
	ps.forgotten = max(ps.forgotten, written.UnixMilli())
}

func (ps *producers) encode(e *encoder) {
	e.ints(ps.forgotten)
	e.count(ps.recent.Len())
	for element := ps.recent.Front(); element != nil; element = element.Next() {
		p := element.Value.(*producer)
		e.ints(p.id, int64(p.epoch), p.lastWrite)
		e.count(len(p.batches))
		for _, written := range p.batches {
			e.ints(int64(written.sequence), int64(written.nextSequence), written.base)
			if batch.IsRising(p.id) {
				e.ints(int64(written.digest))
			}
		}
	}
}

func decodeProducers(d *decoder) *producers {
	ps := newProducers()
	ps.forgotten = d.int()
	for range d.count() {
		p := &producer{id: d.int(), epoch: int16(d.int()), lastWrite: d.int()}
		p.batches = decodeList(d, func(d *decoder) writtenBatch {
			written := writtenBatch{sequence: int32(d.int()), nextSequence: int32(d.int()), base: d.int()}
			if batch.IsRising(p.id) {
				written.digest = uint32(d.int())
			}
			return written
		})
		if len(p.batches) == 0 {
			d.fail()
			break
		}
		ps.add(p)
	}
	return ps
}
