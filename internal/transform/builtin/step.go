package builtin

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"

	"github.com/leatstream/leat/internal/jsontree"
	"github.com/leatstream/leat/internal/transform"
)

const (
	// A worker that has seen a record larger than this is dropped, with its buffers.
	maxIdleBytes = 1 << 20
	// maxBurstOutput ends a burst whose small records have large results.
	maxBurstOutput = 256 << 10
	// maxResults bounds the records that one may become.
	maxResults = 1_000_000
)

var errTooManyResults = fmt.Errorf("the record would become more than %d records; send it in smaller parts", maxResults)

// A remark is what a worker returns for a record that is sound, but may surprise the user.
type remark string

func (r remark) Error() string { return string(r) }

// step runs a built-in with one set of parameters. For each call it borrows one of the
// workers that all streams with those parameters share, so one that waits holds no memory.
type step struct {
	workers    *sync.Pool
	burstBytes int
	log        func(line string) // nil once it has been given a remark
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
	work, bytes, full := s.workers.Get().(worker), 0, out.Size()+maxBurstOutput
	for ; done < len(in) && bytes <= s.burstBytes && out.Size() < full; done++ {
		bytes += 1 + len(in[done].Value)
		if err = work(ctx, &in[done], out); err != nil {
			if err = s.unlessRemark(err); err != nil {
				break
			}
		}
	}
	if bytes <= maxIdleBytes {
		s.workers.Put(work)
	}
	if errors.Is(err, jsontree.ErrTooLong) {
		err = transform.ErrOutputLimit
	}
	if _, interrupted := errors.AsType[*transform.Interruption](err); err != nil && !interrupted && !errors.Is(err, ctx.Err()) {
		err = &transform.Rejection{Reason: fmt.Sprintf("%.500s", err)} // it may quote the record
	}
	return done, err
}

// unlessRemark prints the step's first remark, and returns any other error.
func (s *step) unlessRemark(err error) error {
	r, ok := errors.AsType[remark](err)
	if !ok {
		return err
	}
	if s.log != nil {
		s.log(string(r))
		s.log = nil
	}
	return nil
}

func (*step) Rest() {}

func (*step) Close() {}

// scratch is where a worker writes each result, before Output takes a copy.
type scratch struct{ buffer []byte }

// add adds a value that was appended to s.buffer, which it leaves empty.
func (s *scratch) add(out *transform.Output, from *transform.Record, key, value []byte) error {
	if cap(value) <= maxIdleBytes {
		s.buffer = value[:0]
	}
	return out.Add(from, key, out.Copy(value))
}

func (s *scratch) addTree(out *transform.Output, from *transform.Record, key []byte, tree *jsontree.Node) error {
	value, err := jsontree.Append(s.buffer, tree, transform.MaxResultBytes)
	if err != nil {
		return err
	}
	return s.add(out, from, key, value)
}
