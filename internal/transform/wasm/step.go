//go:build cgo

package wasm

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/leatstream/leat/internal/transform"
	"github.com/leatstream/leat/smartmodule/abi"
)

const (
	// minBatch is the fewest records that are worth a history.
	minBatch = 64
	// resultBytes is about what the host and its chain spend on keeping track of a result.
	resultBytes = 256
	// maxIdleBytes is the most that a step's own buffers keep between calls.
	maxIdleBytes = 4 << 20
)

// step feeds records to a guest in one of two ways.
//
// Singly, each record is an input of its own. Whatever goes wrong, it is then clear
// which record was to blame, and the results before it are safe. An array-map always
// runs so, since its results do not say where they came from.
//
// A batch, many records in one input, is several times faster. But a guest that
// traps in one leaves no results and no clue, and its state is lost. So a batch is
// sent only when it can be undone: by the step's history or, if the module is stateless,
// by a fresh instance. After a failure the step sends the same records singly.
type step struct {
	module  *module
	guest   *instance
	params  abi.Params
	printer *printer

	stateless  bool
	freshBytes int64 // the guest's memory after init
	history    history
	window     window
	suspect    int  // how many more records are from a batch that failed
	working    bool // it has run since it last rested, and is not closed

	input  abi.Input
	inputs inputs
	answer answer
}

func newStep(guest *instance, params abi.Params, stateless bool) *step {
	s := &step{
		module: guest.module, guest: guest, params: params, printer: guest.state.printer,
		stateless: stateless, freshBytes: guest.guestBytes(), window: minWindow, answer: answer{kind: guest.module.kind},
	}
	if s.module.version == abi.Legacy {
		s.input.Params = params // the oldest modules have no init, and read them from every input
	}
	return s
}

func (s *step) Close() {
	s.working = false
	s.guest.close()
}

func (s *step) Rest() {
	if !s.working {
		return
	}
	s.working = false
	s.history, s.answer = history{}, answer{kind: s.module.kind}
	s.input, s.inputs = abi.Input{Params: s.input.Params}, nil
	_ = s.guest.settle(0) // there is always room for less
}

func (s *step) Run(ctx context.Context, in []transform.Record, out *transform.Output) (done int, err error) {
	defer s.printer.flush()
	s.working = true
	in = in[:min(len(in), int(s.window))]
	if err := s.shedLeaks(ctx); err != nil {
		s.Close()
		return 0, err
	}
	if n := s.batchLen(in); n >= minBatch && (s.stateless || s.history.secure(s.guest)) {
		done, err = s.runBatch(ctx, in[:n], out)
	} else {
		done, err = s.runSingly(ctx, in, out)
	}
	if err == nil || isRejection(err) {
		if exhausted := s.settle(); exhausted != nil {
			done, err = 0, exhausted
		}
	}
	if err != nil && !isRejection(err) {
		s.Close()
	}
	return done, err
}

func (s *step) runBatch(ctx context.Context, in []transform.Record, out *transform.Output) (int, error) {
	s.inputs = s.appendInput(s.inputs[:0], in, s.module.kind.wire, out.Accumulator())
	call, err := s.call(ctx, out)
	if err == nil {
		unread := call.replies
		err = s.answer.read(unread.next(), in)
	}
	if err != nil {
		return s.retrySingly(ctx, in, out, err)
	}
	done, err := s.answer.deliver(in, out)
	s.learn(call, done, err)
	return done, err
}

func (s *step) runSingly(ctx context.Context, in []transform.Record, out *transform.Output) (done int, err error) {
	if s.module.kind.wire == abi.Aggregate {
		in = in[:1] // the next input needs this one's result
	}
	s.encodeSingly(in, s.module.kind.wire, out.Accumulator())
	call, callErr := s.call(ctx, out)
	for unread := call.replies; len(unread) > 0; done++ {
		record := in[done : done+1]
		if err = s.answer.read(unread.next(), record); err == nil {
			_, err = s.answer.deliver(record, out)
		}
		if err != nil {
			break // the driver has stopped here too, unless the step is over
		}
	}
	err = cmp.Or(err, callErr)
	s.learn(call, done, err)
	return done, err
}

// finishedCall is what came of one run of the driver.
type finishedCall struct {
	answered inputs
	replies  replies
	elapsed  time.Duration
}

// call runs s.inputs. Replies that will become results are copied into out.
func (s *step) call(ctx context.Context, out *transform.Output) (finishedCall, error) {
	answered, replies, err := s.guest.call(ctx, entryTransform, s.module.version, s.inputs)
	if s.module.kind.wire != abi.Filter {
		replies = out.Copy(replies)
	}
	return finishedCall{answered, replies, s.guest.elapsed}, err
}

// learn notes a call that got through done records before err.
func (s *step) learn(call finishedCall, done int, err error) {
	s.history.record(call.answered, call.replies, call.elapsed)
	s.window.adapt(done, len(call.replies), call.elapsed, err != nil)
	s.suspect = max(s.suspect-done, 0)
}

// settle charges the engine's budget for the step, and lets go of what one large
// record made it allocate.
func (s *step) settle() error {
	results := cap(s.answer.sources) * resultBytes
	if cap(s.inputs)+results > maxIdleBytes {
		s.inputs, s.answer = nil, answer{kind: s.module.kind}
	}
	// Go holds a copy of what passes through the driver's memory.
	return s.guest.settle(s.history.size() + results + s.guest.driverBytes())
}

func isRejection(err error) bool {
	_, ok := errors.AsType[*transform.Rejection](err)
	return ok
}
