package client

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/wire"
)

// Submit queues the bundle, and blocks only while the buffer is full, or to ask whether a value
// that fails CheckValues is a retry. It returns, by rising partition, a receipt for the first
// record of each; the others' offsets follow that one's.
func (b *Bundle) Submit(ctx context.Context) []Receipt {
	var refusal error
	if b.suspect != nil { // it goes ahead, so that nothing is stored if it is refused
		b.submitPart(ctx, *b.suspect)
		if _, refusal = (Receipt{batch: b.parts[*b.suspect]}).Wait(ctx); errors.Is(refusal, ErrOutcomeUnknown) {
			refusal = failedBefore(refusal)
		}
	}
	receipts := make([]Receipt, 0, len(b.parts))
	for _, partition := range slices.Sorted(maps.Keys(b.parts)) {
		switch {
		case b.suspect != nil && partition == *b.suspect:
		case refusal != nil:
			b.parts[partition].settle(-1, refusal)
		default:
			b.submitPart(ctx, partition)
		}
		receipts = append(receipts, Receipt{Partition: partition, batch: b.parts[partition]})
	}
	p := b.owner
	p.mu.Lock()
	defer p.mu.Unlock()
	p.turn = b.turn
	return receipts
}

func (b *Bundle) submitPart(ctx context.Context, partition int) {
	part := b.parts[partition]
	if b.id != nil {
		part.rising = new(batch.Rising(b.id.Random, b.options.Sequence, uint32(b.contents)))
		part.firstSent = time.UnixMilli(b.id.Born) // or at any time since, by anybody
	}
	if err := b.owner.enqueue(ctx, partition, part); err != nil {
		if earlier, ok := errors.AsType[*DeliveryError](err); ok { // which counts other records
			err = failedBefore(earlier.Cause)
		}
		part.settle(-1, err)
	}
}

func failedBefore(cause error) error {
	return wire.Unavailable.Errorf("records before these have failed: %v", cause)
}

// enqueue adds a whole batch to a partition's queue.
func (p *Producer) enqueue(ctx context.Context, partition int, b *pendingBatch) error {
	b.capacity = max(b.capacity, b.builder.Size())
	p.mu.Lock()
	defer p.mu.Unlock()
	q := p.queues[partition]
	if err := p.reserveLocked(ctx, q, b.capacity); err != nil {
		return err
	}
	q.push(b)
	q.closeBatch(b)
	q.offer()
	return nil
}
