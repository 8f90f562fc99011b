package spu

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/storage"
)

// A partition is this node's replica of one. It knows how much of its log is
// committed, and wakes the producers and consumers who wait for that.
//
// A record is committed once every in-sync replica has synced it. A lone replica
// is an in-sync set of one.
type partition struct {
	topic *leatv1.Topic
	index int32
	store *storage.Store

	opening sync.Mutex
	log     *storage.Log // never changes once open has succeeded
	openErr error

	mu           sync.Mutex
	leading      bool
	epoch        int32
	retired      bool
	committed    int64 // only grows
	acknowledged int64 // ahead of committed only in a buffered topic
	waiters      []commitWaiter
	changed      broadcast
}

// A commitWaiter is told, once, that the log is committed up to end or that this
// replica will never know.
type commitWaiter struct {
	end  int64
	tell func(error)
}

// open opens the log if that has not been done. Only a full disk is worth a
// second attempt.
func (p *partition) open() error {
	p.opening.Lock()
	defer p.opening.Unlock()
	if p.log != nil || p.openErr != nil {
		return p.openErr
	}
	log, err := p.store.OpenLog(storage.LogID{Topic: p.topic.GetId(), Partition: p.index}, storage.LogConfig{
		SegmentBytes: p.topic.GetConfig().GetSegmentBytes(),
		OnSync:       p.advance,
	})
	if err != nil {
		if err = p.explain(err); !errors.Is(err, wire.DiskFull) {
			p.openErr = err
		}
		return err
	}
	p.mu.Lock()
	p.log = log
	p.mu.Unlock()
	p.advance()
	return nil
}

func (p *partition) setRole(leading bool, epoch int32) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if epoch < p.epoch {
		return
	}
	p.leading, p.epoch = leading, epoch
	if !leading {
		p.abandonLocked(p.errorf(wire.OutcomeUnknown, "its leader changed"))
	}
}

// retire ends the work of a partition whose topic has been deleted.
func (p *partition) retire() {
	p.opening.Lock()
	p.openErr = p.deleted()
	p.opening.Unlock()

	p.mu.Lock()
	defer p.mu.Unlock()
	p.retired = true
	p.abandonLocked(p.deleted())
}

func (p *partition) deleted() error {
	return wire.TopicNotFound.Errorf("topic %q has been deleted", p.topic.GetName())
}

// servingLocked returns why the partition cannot serve clients, if it cannot.
func (p *partition) servingLocked() error {
	switch {
	case p.retired:
		return p.deleted()
	case !p.leading:
		return p.errorf(wire.NotLeader, "this node is not its leader")
	}
	return nil
}

// advance moves the committed offset up to what is synced.
func (p *partition) advance() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.log == nil {
		return
	}
	p.committed = max(p.committed, p.log.Offsets().Synced)
	p.waiters = slices.DeleteFunc(p.waiters, func(w commitWaiter) bool {
		if w.end > p.committed {
			return false
		}
		w.tell(nil)
		return true
	})
	p.changed.wake()
	if err := p.log.Err(); err != nil {
		p.abandonLocked(p.errorf(wire.OutcomeUnknown, "%v", err))
	}
}

func (p *partition) abandonLocked(cause error) {
	for _, w := range p.waiters {
		w.tell(cause)
	}
	p.waiters = nil
	p.changed.wake()
}

// append writes a valid batch, and calls acknowledge once, now or later, with its
// outcome. acknowledge must not block.
func (p *partition) append(ctx context.Context, b batch.Batch, resentAfter time.Duration, acknowledge func(baseOffset int64, err error)) {
	span, err := p.write(ctx, b, resentAfter)
	if err != nil {
		acknowledge(0, err)
		return
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	switch logErr := p.log.Err(); {
	case span.End <= p.committed:
		acknowledge(span.Base, nil)
	case logErr != nil || p.servingLocked() != nil:
		acknowledge(0, p.errorf(wire.OutcomeUnknown, "it stopped serving during the write"))
	case p.topic.GetConfig().GetDurability() == leatv1.Durability_DURABILITY_BUFFERED:
		p.acknowledged = max(p.acknowledged, span.End)
		acknowledge(span.Base, nil)
	default:
		p.waiters = append(p.waiters, commitWaiter{span.End, func(err error) { acknowledge(span.Base, err) }})
	}
}

func (p *partition) write(ctx context.Context, b batch.Batch, resentAfter time.Duration) (storage.Span, error) {
	p.mu.Lock()
	epoch, err := p.epoch, p.servingLocked()
	p.mu.Unlock()
	if err != nil {
		return storage.Span{}, err
	}
	if err := p.log.Err(); err != nil {
		return storage.Span{}, p.explain(err)
	}
	span, err := p.log.Append(ctx, b, epoch, resentAfter)
	if errors.Is(err, storage.ErrOffline) {
		return span, p.errorf(wire.OutcomeUnknown, "%v", err)
	}
	return span, p.explain(err)
}

// awaitCommitted returns the committed offset once it has reached offset.
func (p *partition) awaitCommitted(ctx context.Context, offset int64) (int64, error) {
	for {
		p.mu.Lock()
		committed, changed, err := p.committed, p.changed.next(), p.servingLocked()
		p.mu.Unlock()
		if err != nil || committed >= offset {
			return committed, err
		}
		if err := p.log.Err(); err != nil {
			return committed, p.explain(err)
		}
		if err := await(ctx, changed); err != nil {
			return committed, err
		}
	}
}

// end returns the committed offset, once that covers all that was acknowledged.
// So a reader finds what a producer has just written, in a buffered topic too.
func (p *partition) end(ctx context.Context) (int64, error) {
	p.mu.Lock()
	acknowledged := p.acknowledged
	p.mu.Unlock()
	return p.awaitCommitted(ctx, acknowledged)
}
