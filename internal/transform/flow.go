package transform

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/leatstream/leat/internal/batch"
)

const (
	// jobsPerLane lets a lane go on to another job while its last awaits delivery.
	jobsPerLane = 2
	// maxHeldBytes is how much a job may have awaiting delivery before it pauses.
	maxHeldBytes          = 4 << 20
	deliveryOverheadBytes = 256
)

// A Flow runs jobs on a chain's [Lanes], at the same time if the chain allows it, and
// makes their deliveries in the order of the jobs. The first error in that order ends
// the flow, and nothing after it is delivered. One goroutine calls its methods.
//
//	flow := lanes.Flow()
//	for _, b := range batches {
//		if flow.Go(ctx, func(lane *Lane) error { … decode, lane.Apply, encode, lane.Deliver … }) != nil {
//			break
//		}
//	}
//	err := flow.Wait()
type Flow struct {
	lanes *Lanes
	jobs  []chan struct{} // each is closed when its job and all before it are over
	ended atomic.Pointer[error]
}

// Flow begins a flow. It needs no closing, once it has been waited for.
func (l *Lanes) Flow() *Flow { return &Flow{lanes: l} }

// Go waits for room, and runs job in another goroutine. It returns the error that has
// ended the flow, if it knows of one. The job has then not been run.
func (f *Flow) Go(ctx context.Context, job func(*Lane) error) error {
	if err := f.WaitUntil(jobsPerLane*cap(f.lanes.places) - 1); err != nil {
		return err
	}
	// Jobs get their instances in order, so none waits for one that a later job holds.
	instance, err := f.lanes.acquire(ctx)
	if err != nil {
		if f.Wait() == nil {
			f.ended.Store(&err)
		}
		return f.err()
	}
	if err := f.err(); err != nil {
		f.lanes.release(instance)
		return err
	}
	lane, over := &Lane{flow: f, instance: instance}, make(chan struct{})
	if n := len(f.jobs); n > 0 {
		lane.previous = f.jobs[n-1]
	}
	f.jobs = append(f.jobs, over)
	go func() {
		defer close(over)
		lane.run(ctx, job)
	}()
	return nil
}

// Jobs is how many jobs have not been waited for.
func (f *Flow) Jobs() int { return len(f.jobs) }

// Wait returns when every job is over, with the error that ended the flow, if any.
func (f *Flow) Wait() error { return f.WaitUntil(0) }

// WaitUntil is like Wait, but lets the newest few jobs go on.
func (f *Flow) WaitUntil(few int) error {
	if n := len(f.jobs) - few; n > 0 {
		<-f.jobs[n-1]
		f.jobs = slices.Delete(f.jobs, 0, n)
	}
	return f.err()
}

func (f *Flow) err() error {
	if err := f.ended.Load(); err != nil {
		return *err
	}
	return nil
}

// A Lane is a job's use of one instance of the chain, until the job returns.
//
// If a job leaves records unconsumed, a Parallel chain forgets them. Any other expects
// them again, as Chain.Apply does.
type Lane struct {
	flow      *Flow
	instance  *instance
	previous  <-chan struct{} // the job before this one, until that is over
	held      []func() error
	heldBytes int
}

func (l *Lane) run(ctx context.Context, job func(*Lane) error) {
	lanes := l.flow.lanes
	var err error
	if len(lanes.stages) > 0 {
		err = l.instance.seat.take(ctx, lanes.stages[0].Module) // decoding counts too
	}
	if err == nil {
		err = job(l)
	}
	if lanes.parallel {
		lanes.release(l.instance)
	} else {
		defer lanes.release(l.instance) // the next job must not start if this one fails
	}
	if l.flush() == nil && err != nil {
		l.flow.ended.Store(&err)
	}
}

// Apply is [Chain.Apply]. It also fails if the chain could not start, or the flow has ended.
func (l *Lane) Apply(ctx context.Context, in []batch.Record) (Result, error) {
	if err := l.flow.err(); err != nil {
		return Result{}, err
	}
	return l.instance.chain.Apply(ctx, in)
}

// Accumulators is [Chain.Accumulators].
func (l *Lane) Accumulators() [][]byte { return l.instance.chain.Accumulators() }

// Printed returns what the stages that have no Log have printed since the last call, up
// to a bound. Of what instances print as they start, it has only the first one's lines.
func (l *Lane) Printed() []Line { return l.instance.printed.take() }

// Deliver has deliver called after all earlier deliveries of the flow, and never at the
// same time as another. That may be after Deliver returns, so it must not use a Result's
// memory; bytes is how much it holds instead. An error from it ends the flow, and a job
// should return as soon as Deliver fails.
func (l *Lane) Deliver(bytes int, deliver func() error) error {
	l.held, l.heldBytes = append(l.held, deliver), l.heldBytes+bytes+deliveryOverheadBytes
	if l.heldBytes < maxHeldBytes && !l.leads() {
		return l.flow.err()
	}
	l.instance.seat.leave()
	return l.flush()
}

func (l *Lane) leads() bool {
	select {
	case <-l.previous:
		return true
	default:
		return l.previous == nil
	}
}

// flush waits for the earlier jobs, and makes the deliveries that are held.
func (l *Lane) flush() error {
	if l.previous != nil {
		<-l.previous
	}
	held := l.held
	l.previous, l.held, l.heldBytes = nil, nil, 0
	for i := 0; i < len(held) && l.flow.err() == nil; i++ {
		if err := held[i](); err != nil {
			l.flow.ended.Store(&err)
		}
	}
	return l.flow.err()
}
