package transform

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/leatstream/leat/internal/batch"
)

// A stage's turn ends with the group in which it passes either of these, so that
// results stay small and flow on even when a step is slow.
const (
	turnBytes = 1 << 20
	turnTime  = 20 * time.Millisecond
)

// Stage describes one step of a chain.
type Stage struct {
	Name        string // for errors
	Module      Module
	Params      map[string]string
	Accumulator []byte // where an aggregate starts
	// Bound is what was settled for Module as the stream opened, which all its instances share.
	Bound any
	// Stateless stages may have several instances, each given any of the records.
	Stateless bool
	// Log is told what the module prints. It must be safe for concurrent use.
	Log func(line string)
	// Past, if set, yields the stored records that a Learner starts from, oldest first.
	Past iter.Seq2[[]batch.Record, error]
	// Meter, if set, is told of the stage's work.
	Meter *Meter
}

// runningStage is a Stage with its instance and its latest results.
type runningStage struct {
	name       string
	module     Module
	aggregates bool
	step       Step
	out        Output
	meter      *Meter
}

// turn runs whole groups from the front of in, and returns what became of them.
// The previous turn's parcel must have been delivered, for its memory is reused.
func (s *runningStage) turn(ctx context.Context, in *parcel) parcel {
	s.out.reset()
	start, offered := time.Now(), len(in.records)
	defer func() { s.meter.noteTurn(offered-len(in.records), len(s.out.records), start) }()
	for offer := in.records; len(offer) > 0; {
		done, err := s.step.Run(ctx, offer, &s.out)
		in.drop(done)
		if err != nil {
			return s.fail(ctx, in, err)
		}
		if s.out.bytes < turnBytes && time.Since(start) < turnTime {
			offer = offer[done:]
		} else {
			offer = before(offer[done:], offer[done-1].source+1)
		}
	}
	if len(in.records) > 0 {
		return parcel{pending: true, records: s.out.records, end: in.records[0].source}
	}
	in.pending = false
	return parcel{pending: true, records: s.out.records, end: in.end, failure: in.failure, fatal: in.fatal}
}

// fail ends a turn at the record at the front of in, whose whole group is lost.
func (s *runningStage) fail(ctx context.Context, in *parcel, err error) parcel {
	culprit := in.records[0]
	in.drop(len(in.group(culprit.source)))
	s.out.records = before(s.out.records, culprit.source)

	out := parcel{pending: true, records: s.out.records, end: culprit.source}
	stepErr := &StepError{Step: s.name, Offset: culprit.Offset, Reason: err.Error()}
	if _, rejected := errors.AsType[*Rejection](err); rejected {
		s.meter.Rejected.Add(1)
		out.end++
		out.failure = stepErr
		in.pending = in.end > out.end || in.fatal != nil
	} else if interruption, ok := errors.AsType[*Interruption](err); ok {
		out.fatal = interruption.Cause
	} else if errors.Is(err, ctx.Err()) {
		out.fatal = err
	} else {
		s.meter.Failed.Add(1)
		out.fatal = stepErr
	}
	return out
}

// commit brings an aggregate's accumulator up to the chain's first consumed
// inputs. The step itself may be further ahead.
func (s *runningStage) commit(consumed int) {
	if !s.aggregates {
		return
	}
	if results := before(s.out.records, consumed); len(results) > 0 {
		s.out.accumulator = append(s.out.accumulator[:0], results[len(results)-1].Value...)
	}
}

// rest frees the stage's buffers. A parcel keeps its own hold on the results in it,
// but an aggregate that is ahead of the chain has yet to commit them.
func (s *runningStage) rest(ahead bool) {
	s.step.Rest()
	if !s.aggregates || !ahead {
		s.out = Output{accumulator: s.out.accumulator}
	}
}
