//go:build cgo

package wasm

import (
	"context"
	"fmt"

	"github.com/leatstream/leat/internal/transform"
	"github.com/leatstream/leat/smartmodule/abi"
)

// learner is the step of a module that exports look_back.
type learner struct{ *step }

var _ transform.Learner = learner{}

// LookBack sends records singly, so each has its true bases and the whole time limit.
// There is no history yet, and the first snapshot will hold what the guest has learned.
func (l learner) LookBack(ctx context.Context, past []transform.Record) error {
	l.working, l.stateless = true, false // a fresh instance would not know the past
	for len(past) > 0 {
		done, err := l.show(ctx, past)
		if err != nil {
			l.Close()
			return fmt.Errorf("at offset %d, %w", past[done].Offset, err)
		}
		past = past[done:]
	}
	return nil
}

// show makes one call. An error is about past[done].
func (l learner) show(ctx context.Context, past []transform.Record) (done int, err error) {
	defer l.printer.flush()
	l.encodeSingly(past, abi.LookBack, nil)
	_, replies, err := l.guest.call(ctx, entryLookBack, l.module.version, l.inputs)
	for ; len(replies) > 0; done++ {
		if r := replies.next(); r.status < 0 {
			return done, lookBackError(r)
		}
	}
	if err != nil {
		return done, err
	}
	if err := l.settle(); err != nil {
		return 0, err
	}
	return done, nil
}

func lookBackError(r reply) error {
	if failure, err := abi.DecodeLookBackError(r.output); err == nil && r.status == abi.StatusLookBackFailed {
		return fmt.Errorf("its look_back failed: %s", oneLine(failure.Hint))
	}
	return fmt.Errorf("its look_back returned %v", r.status)
}
