package client

import (
	"context"
	"errors"
	"iter"
)

// errEnd is what follows the last record when all has gone well.
var errEnd = errors.New("no more records")

// Records iterates over the records, which are safe to keep. An error is the
// last thing that it yields. Only one loop may run at a time.
//
// After a break, or the end of ctx, another call carries on with the next record.
// With a name, a record is finished only when the loop asks for the next, or by
// Commit: the one at which the loop broke or panicked is delivered again.
func (c *Consumer) Records(ctx context.Context) iter.Seq2[Record, error] {
	deliver := c.deliver
	if c.member != nil {
		deliver = c.member.deliver
	}
	return func(yield func(Record, error) bool) {
		if err := deliver(ctx, yield); err != nil && !errors.Is(err, errEnd) {
			yield(Record{}, err)
		}
	}
}

// deliver yields records, and returns nil only after a break.
func (c *Consumer) deliver(ctx context.Context, yield func(Record, error) bool) error {
	for ctx.Err() == nil {
		for record := (Record{}); c.cursor.next(&record); {
			if (c.trail == nil || c.trail.note(&record)) && !yield(record, nil) {
				return nil
			}
		}
		if found, err := c.nextDelivery(ctx); err != nil {
			return err
		} else if !found {
			c.idle(ctx)
		}
	}
	return context.Cause(ctx)
}

// idle returns when there may be something to do, or ctx has ended.
func (c *Consumer) idle(ctx context.Context) {
	if c.settings.onIdle != nil {
		c.settings.onIdle()
	}
	_ = await(ctx, c.arrived) // the loop looks at ctx next
}

// nextDelivery moves the cursor on from a delivery that it has used up.
func (c *Consumer) nextDelivery(ctx context.Context) (found bool, err error) {
	if c.cursor.err != nil {
		return false, c.cursor.err
	}
	if err := c.passFailure(ctx); err != nil {
		return false, err
	}
	if c.settings.onProgress != nil && c.cursor.end != nil {
		c.settings.onProgress(c.cursor.partition, c.cursor.below)
	}
	c.mu.Lock()
	found, err = c.takeDeliveryLocked()
	c.mu.Unlock()
	if c.cursor.removed {
		c.settings.onRemoved(c.cursor.partition, resumption(c.cursor.start).GetOffset(), resumption(c.cursor.end).GetOffset())
	}
	return found, err
}

func (c *Consumer) takeDeliveryLocked() (found bool, err error) {
	if c.cursor.last {
		delete(c.remaining, c.cursor.partition)
	}
	if c.trail != nil {
		c.trail.finishDelivery()
	}
	c.cursor = cursor{}
	c.movedOnLocked()
	if m := c.member; m != nil {
		defer func() { m.beginLocked(c.cursor.delivery) }()
		if m.finishDeliveryLocked(); m.attention.Load() {
			return true, nil // a partition is announced before its records
		}
	}
	switch {
	case len(c.deliveries) > 0:
		c.cursor = c.deliveries[0].cursor()
		c.loans.inHand = c.cursor.lease
		c.deliveries[0] = delivery{}
		c.deliveries = c.deliveries[1:]
		c.cursor.sub.repay(c.cursor.cost, c.window)
		return true, nil
	case !errors.Is(c.ended, ErrClosed) && c.atEndLocked():
		return false, errEnd
	}
	return false, c.ended
}

func (c *Consumer) atEndLocked() bool {
	return len(c.remaining) == 0 || c.member != nil && c.member.mustNotWaitLocked()
}
