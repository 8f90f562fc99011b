package client

import (
	"context"
	"slices"

	"github.com/leatstream/leat/internal/budget"
)

// The delivery that a loop has in hand cannot be taken from it. After so many stall times
// it is no longer counted, or it could keep others waiting for good.
const inHandStalls = 6

// loans are a consumer's share of a node's memory, if it runs inside one. What it has
// fetched it can fetch again, so when memory is short it lets go and loses nothing.
type loans struct {
	budget *budget.Budget // nil elsewhere
	holder budget.Holder
	inHand *budget.Lease   // of the cursor's delivery
	shed   []*subscription // idle until the loop moves on
}

// borrowLocked finds memory for a response. If there is none, the response is to be
// ignored: the subscription leaves its stream, and returns once it has some.
func (c *Consumer) borrowLocked(ctx context.Context, sub *subscription, bytes int) (_ *budget.Lease, ok bool) {
	if c.loans.budget == nil {
		return nil, true
	}
	spare := sub.spare
	if sub.spare = nil; spare.Covers(bytes) {
		return spare, true
	}
	spare.Release()
	lease, ok := c.loans.budget.Try(bytes, &c.loans.holder)
	if !ok {
		sub.unsubscribe()
		sub.idle = true
		c.streams.Go(func() { c.awaitMemory(ctx, sub, bytes) })
	}
	return lease, ok
}

// wants finds memory for a response before its batches are copied. If it says no, the
// subscription is not on the stream.
func (s *consumeStream) wants(id uint32, bytes int) bool {
	s.owner.mu.Lock()
	defer s.owner.mu.Unlock()
	sub, ok := s.subscriptions[id]
	if ok {
		sub.spare, ok = s.owner.borrowLocked(s.life, sub, bytes)
	}
	return ok
}

func (c *Consumer) awaitMemory(ctx context.Context, sub *subscription, bytes int) {
	const leeway = 512 << 10 // the same records may come with others
	spare, err := c.loans.budget.Take(ctx, bytes+leeway, &c.loans.holder)
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil || c.ended != nil || c.partitions[sub.partition] != sub || !sub.idle {
		spare.Release()
		return
	}
	sub.spare = spare
	c.wakeLocked(sub)
}

func (c *Consumer) wakeLocked(sub *subscription) {
	sub.idle = false
	c.loans.shed = slices.DeleteFunc(c.loans.shed, func(other *subscription) bool { return other == sub })
	c.router.remove(sub.partition) // the wait was no fault of the leader's
	c.router.add(sub.partition)
}

// shed gives up the read-ahead of a consumer whose loop has stalled.
func (c *Consumer) shed() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.loans.holder.StillFor() > inHandStalls*c.loans.budget.StallTime() {
		c.loans.inHand.Release()
	}
	if c.returnLoansLocked(nil); c.ended != nil {
		return
	}
	for _, d := range slices.Backward(c.deliveries) {
		d.sub.unsubscribe()
		d.sub.position, d.sub.unread, d.sub.idle = d.start, 0, true
		if !slices.Contains(c.loans.shed, d.sub) {
			c.loans.shed = append(c.loans.shed, d.sub)
		}
	}
	c.deliveries = nil
	c.arrived.Raise()
}

// movedOnLocked is for when the loop has finished with a delivery.
func (c *Consumer) movedOnLocked() {
	if c.loans.budget == nil {
		return
	}
	c.loans.holder.Moved()
	c.loans.inHand.Release()
	c.loans.inHand = nil
	shed := c.loans.shed
	c.loans.shed = nil
	for _, sub := range shed {
		if c.partitions[sub.partition] == sub {
			c.wakeLocked(sub)
		}
	}
}

// returnLoansLocked stops counting the read-ahead of a subscription, or for all if that is nil.
func (c *Consumer) returnLoansLocked(only *subscription) {
	if c.loans.budget == nil {
		return
	}
	for _, d := range c.deliveries {
		if only == nil || d.sub == only {
			d.lease.Release()
		}
	}
	if only != nil {
		only.returnSpare()
		return
	}
	for _, sub := range c.partitions {
		sub.returnSpare()
	}
}

func (s *subscription) returnSpare() {
	s.spare.Release()
	s.spare = nil
}
