package connector

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/task"
	"github.com/leatstream/leat/internal/wire"
)

// maxFlushes is how many calls of Flush may await the cluster before the next one blocks.
const maxFlushes = 4096

// An outlet is the Outlet of one call of Read.
type outlet struct {
	*pipe
	flushes chan flush
	current client.Record // is here to save an allocation
	// reading is Read's context.
	reading context.Context
	fail    context.CancelCauseFunc

	// unflushed and awaited are what a connector that is stopping waits for.
	unflushed, stopping atomic.Bool
	awaited             atomic.Int64
	settled             wire.Signal

	calling  sync.Mutex // held during a callback
	returned bool       // Read has returned
}

// A flush is a call of Flush, when so many records had been sent.
type flush struct {
	sent   int64
	stored func() error
}

func newOutlet(p *pipe) *outlet {
	o := &outlet{pipe: p, flushes: make(chan flush, maxFlushes), settled: wire.NewSignal()}
	o.reading, o.fail = context.WithCancelCause(p.life)
	return o
}

// serve calls Read. When ctx ends, Read goes on until what it has sent is confirmed to it,
// so that it need not send that again.
func (o *outlet) serve(ctx context.Context, source Source) error {
	var helpers sync.WaitGroup
	helpers.Go(o.guarded(o.confirm))
	helpers.Go(o.guarded(func() { o.stopAfter(ctx) }))
	err := source.Read(o.reading, o.env, o)
	o.calling.Lock()
	o.returned = true
	o.calling.Unlock()
	if o.reading.Err() != nil {
		err = context.Cause(o.reading)
	}
	o.fail(nil)
	helpers.Wait()
	return err
}

func (o *outlet) stopAfter(ctx context.Context) {
	select {
	case <-ctx.Done():
	case <-o.reading.Done():
		return
	}
	o.stopping.Store(true)
	for o.unflushed.Load() || o.awaited.Load() > 0 {
		select {
		case <-o.settled:
		case <-o.reading.Done():
			return
		}
	}
	o.fail(context.Cause(ctx))
}

func (o *outlet) Send(ctx context.Context, record client.Record) error {
	if !o.unflushed.Load() {
		if o.stopping.Load() {
			return o.awaitEnd(ctx)
		}
		o.unflushed.Store(true)
	}
	o.current = record
	return o.check(o.send(&o.current))
}

func (o *outlet) Refuse(_ context.Context, record client.Record, reason error) error {
	if err := o.check(o.drain()); err != nil { // an earlier record's failure comes first
		return err
	}
	o.unflushed.Store(true)
	record.Partition, record.Offset = client.NoPartition, o.taken
	o.taken++
	return o.check(o.breakOn(o.refuse(o.life, "the source", record, reason)))
}

func (o *outlet) awaitEnd(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-o.reading.Done():
		return context.Cause(o.reading)
	}
}

// check ends Read's context after an error, in case the source takes no notice of it.
func (o *outlet) check(err error) error {
	if err != nil {
		o.fail(err)
	}
	return err
}

func (o *outlet) Flush(ctx context.Context, stored func() error) error {
	if err := o.check(o.drain()); err != nil {
		return err
	}
	if o.stopping.Load() && !o.unflushed.Load() && stored == nil {
		return nil
	}
	o.awaited.Add(1)
	select {
	case o.flushes <- flush{o.sent, stored}:
		o.unflushed.Store(false)
		o.settled.Raise()
		return nil
	case <-ctx.Done():
		o.awaited.Add(-1)
		return context.Cause(ctx)
	case <-o.reading.Done():
		return context.Cause(o.reading)
	}
}

// confirm has all the flushes that are waiting share one wait for the cluster.
func (o *outlet) confirm() {
	var due []flush
	for o.reading.Err() == nil {
		select {
		case first := <-o.flushes:
			due = append(due[:0], first)
		case <-o.reading.Done():
			return
		}
		if o.config.linger > 0 && !o.stopping.Load() {
			wire.Pause(o.reading, o.config.linger)
		}
		for range len(o.flushes) {
			due = append(due, <-o.flushes)
		}
		if o.check(o.await(due[len(due)-1].sent)) != nil || o.check(task.Guard(o.env.Log, func() error { return o.call(due) })) != nil {
			return
		}
		o.awaited.Add(-int64(len(due)))
		o.settled.Raise()
	}
}

func (o *outlet) call(due []flush) error {
	o.calling.Lock()
	defer o.calling.Unlock()
	for _, f := range due {
		if f.stored != nil && !o.returned {
			if err := f.stored(); err != nil {
				return err
			}
		}
	}
	return nil
}
