package transform

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/leatstream/leat/internal/batch"
)

// intakeBytes is how much input a chain takes at a time, unless one record is larger.
const intakeBytes = 256 << 10

var errClosed = errors.New("the chain is closed")

// Chain runs one stream of records through a list of steps. It is not safe for
// concurrent use.
//
// Steps may keep state, so none may see a record twice. Yet an early step often
// gets further than a later one, which may stop at a bad record or a large result.
// What lies between them waits in the chain, and goes first in the next call.
type Chain struct {
	stages []runningStage
	// parcels[i] waits for stages[i], and the last one waits for the caller.
	parcels    []parcel
	consumed   int   // inputs, since Open
	nextOffset int64 // of the first input that is taken but not consumed
	ended      error
	seat       *seat
	arrived    time.Time // when the last inputs were taken

	intake  []Record
	results []batch.Record
}

// Result is what became of the first Consumed inputs of a call to Apply.
type Result struct {
	// Records holds all their outputs, in order, each with the offset, timestamp
	// and headers of its source. It may share memory with the inputs, and is valid
	// until the next call. Their MaxEncodedSize adds up to at most MaxResultBytes.
	Records  []batch.Record
	Consumed int
	// Failure is set if a module's own code rejected the last of those inputs.
	// It has no outputs, though the steps before that one have seen it.
	Failure *StepError
}

// Open starts a fresh instance of each stage's module.
func Open(ctx context.Context, stages []Stage) (*Chain, error) { return open(ctx, stages, &seat{}) }

// open is Open for a chain that takes seat before each piece of work. The caller leaves it.
func open(ctx context.Context, stages []Stage, seat *seat) (*Chain, error) {
	c := &Chain{parcels: make([]parcel, len(stages)+1), seat: seat}
	for _, stage := range stages {
		if err := seat.take(ctx, stage.Module); err != nil {
			c.Close()
			return nil, err
		}
		meter := cmp.Or(stage.Meter, new(Meter))
		step, err := stage.Module.Open(ctx, Setup{
			Params: stage.Params, Log: stage.Log, Stateless: stage.Stateless, Bound: stage.Bound, Stream: stream{c, stage.Module},
		})
		if err != nil {
			meter.noteFailedStart(ctx)
			c.Close()
			return nil, fmt.Errorf("smartmodule %q could not start: %w", stage.Name, err)
		}
		meter.Instances.Add(1)
		c.stages = append(c.stages, runningStage{
			name:       stage.Name,
			module:     stage.Module,
			aggregates: stage.Module.Kind() == Aggregate,
			step:       step,
			meter:      meter,
			out:        Output{accumulator: slices.Clone(stage.Accumulator)},
		})
		if err := c.lookBack(ctx, step, stage); err != nil {
			meter.noteFailedStart(ctx)
			c.Close()
			return nil, fmt.Errorf("smartmodule %q could not look back: %w", stage.Name, err)
		}
	}
	return c, nil
}

// Apply runs a non-empty prefix of in, as much as keeps the result bounded. The
// next call must go on with the first record that was not consumed. Tombstones
// bypass the steps and keep their place.
//
// An error comes with the results that precede it, and ends the chain. It is a
// *StepError if a step trapped, passed a limit or gave bad output, and ctx's error
// if ctx ended. An Interruption gives its cause.
func (c *Chain) Apply(ctx context.Context, in []batch.Record) (Result, error) {
	if c.ended != nil || len(in) == 0 {
		return Result{}, c.ended
	}
	first := c.furthestPending()
	if first < 0 {
		first, c.parcels[0] = 0, c.take(in)
	} else if c.nextOffset != unknownOffset && in[0].Offset != c.nextOffset {
		c.ended = fmt.Errorf("the chain stopped before offset %d and cannot go on at %d", c.nextOffset, in[0].Offset)
		return Result{}, c.ended
	}
	for i := first; i < len(c.stages); i++ {
		if c.ended = c.seat.take(ctx, c.stages[i].module); c.ended != nil {
			return Result{}, c.ended
		}
		c.parcels[i+1] = c.stages[i].turn(ctx, &c.parcels[i])
	}

	var result Result
	result, c.ended = c.deliver(in)
	c.pause(in[result.Consumed:])
	return result, c.ended
}

// Accumulators returns a copy of each stage's accumulator as of the inputs consumed
// so far, for Stage.Accumulator. It is nil for stages that are not aggregates.
func (c *Chain) Accumulators() [][]byte {
	accumulators := make([][]byte, len(c.stages))
	for i := range c.stages {
		if s := &c.stages[i]; s.aggregates {
			accumulators[i] = append([]byte{}, s.out.accumulator...)
		}
	}
	return accumulators
}

// Rest lets go of every buffer that the next Apply can rebuild, for a stream that is
// about to wait. It changes no result, and costs next to nothing if there are none.
func (c *Chain) Rest() {
	c.intake, c.results = nil, nil
	for i := range c.parcels {
		if !c.parcels[i].pending {
			c.parcels[i] = parcel{}
		}
	}
	furthest := c.furthestPending()
	for i := range c.stages {
		c.stages[i].rest(i < furthest)
	}
}

// Close frees the instances at once. It may be called more than once.
func (c *Chain) Close() {
	if errors.Is(c.ended, errClosed) {
		return
	}
	c.ended = errClosed
	for i := range c.stages {
		c.stages[i].step.Close()
		c.stages[i].meter.Instances.Add(-1)
	}
}

// forget drops the work that waits in a stateless chain, which can then start anywhere,
// unless a step has already ended over some of it.
func (c *Chain) forget() (usable bool) {
	usable = c.ended == nil && !slices.ContainsFunc(c.parcels, func(p parcel) bool { return p.fatal != nil })
	clear(c.parcels)
	return usable
}

// furthestPending returns the index of the parcel that holds the oldest work, or -1.
func (c *Chain) furthestPending() int {
	for i, p := range slices.Backward(c.parcels) {
		if p.pending {
			return i
		}
	}
	return -1
}

// take makes the first parcel from a prefix of in.
func (c *Chain) take(in []batch.Record) parcel {
	c.intake, c.arrived = c.intake[:0], time.Now()
	end, bytes := c.consumed, 0
	for i := range in {
		r := Record{Offset: in[i].Offset, Timestamp: in[i].Timestamp, Key: in[i].Key, Value: in[i].Value, source: end}
		if bytes += r.size(); bytes > intakeBytes && i > 0 {
			break
		}
		if r.Value != nil {
			c.intake = append(c.intake, r)
		}
		end++
	}
	return parcel{pending: true, records: c.intake, end: end}
}

// unknownOffset is Chain.nextOffset when the last call did not show what comes next.
const unknownOffset = -1

// pause readies the chain to wait for the next call, which should bring rest again.
func (c *Chain) pause(rest []batch.Record) {
	for i := range c.stages {
		c.stages[i].commit(c.consumed)
	}
	for i := range c.parcels {
		c.parcels[i].own()
	}
	c.nextOffset = unknownOffset
	if len(rest) > 0 {
		c.nextOffset = rest[0].Offset
	}
}
