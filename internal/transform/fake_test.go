package transform_test

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/leatstream/leat/internal/transform"
)

// valueFunc makes the values of a record's results.
type valueFunc func(value, accumulator []byte) ([][]byte, error)

// fake is a native module.
type fake struct {
	kind    transform.Kind
	newFunc func() valueFunc // a fresh one for each instance
	perRun  int              // the most records that a Run takes
	openErr error
	open    atomic.Int64 // instances
	room    int64        // for how many, if that is limited
}

func (f *fake) Kind() transform.Kind { return f.kind }

func (f *fake) Open(context.Context, transform.Setup) (transform.Step, error) {
	if f.openErr != nil {
		return nil, f.openErr
	}
	if f.room > 0 && f.open.Load() == f.room {
		return nil, transform.ErrExhausted
	}
	f.open.Add(1)
	return &fakeStep{f, f.newFunc()}, nil
}

type fakeStep struct {
	module *fake
	fn     valueFunc
}

func (s *fakeStep) Rest() {}

func (s *fakeStep) Close() { s.module.open.Add(-1) }

func (s *fakeStep) Run(_ context.Context, in []transform.Record, out *transform.Output) (int, error) {
	in = in[:min(len(in), s.module.perRun)]
	for i := range in {
		var accumulator []byte
		if s.module.kind == transform.Aggregate {
			accumulator = out.Accumulator()
		}
		values, err := s.fn(in[i].Value, accumulator)
		for ; len(values) > 0 && err == nil; values = values[1:] {
			err = out.Add(&in[i], in[i].Key, values[0])
		}
		if err != nil {
			return i, err
		}
	}
	return len(in), nil
}

// repeater returns a stage that repeats each record.
func repeater(times int) transform.Stage {
	return transform.Stage{Name: "repeat", Module: &fake{kind: transform.ArrayMap, perRun: 1, newFunc: func() valueFunc {
		return func(value, _ []byte) ([][]byte, error) { return slices.Repeat([][]byte{value}, times), nil }
	}}}
}
