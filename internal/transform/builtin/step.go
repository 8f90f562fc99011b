package builtin

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"

	"github.com/leatstream/leat/internal/transform"
)

// A worker that has seen a record larger than this is dropped, with its buffers.
const maxIdleBytes = 1 << 20

// step runs a built-in with one set of parameters. It borrows a worker for each
// call, so all streams share it, and one that waits holds no memory.
type step struct {
	workers    sync.Pool
	burstBytes int
}

func (s *step) Run(ctx context.Context, in []transform.Record, out *transform.Output) (done int, err error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	defer func() {
		// No sandbox stands between a bug here and the node's other streams.
		if bug := recover(); bug != nil {
			slog.Error("a built-in SmartModule panicked", "panic", bug, "stack", string(debug.Stack()))
			err = fmt.Errorf("the record met a bug in leat, which should be reported: %v", bug)
		}
	}()
	work, bytes := s.workers.Get().(worker), 0
	for ; done < len(in) && bytes <= s.burstBytes; done++ {
		bytes += 1 + len(in[done].Value)
		if err = work(ctx, &in[done], out); err != nil {
			break
		}
	}
	if bytes <= maxIdleBytes {
		s.workers.Put(work)
	}
	if err != nil && !errors.Is(err, ctx.Err()) {
		err = &transform.Rejection{Reason: err.Error()}
	}
	return done, err
}

func (*step) Rest() {}

func (*step) Close() {}
