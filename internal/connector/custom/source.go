package custom

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/connector"
	"github.com/leatstream/leat/internal/recordio"
)

// Source takes records from a program's standard output.
type Source struct{ program }

// NewSource returns a source that runs the executable of a name.
func NewSource(origin connector.Origin) connector.Settings { return &Source{newProgram(origin)} }

// Read implements [connector.Source].
func (s *Source) Read(ctx context.Context, env *connector.Env, out connector.Outlet) error {
	proc, err := s.start(ctx, env)
	if err != nil {
		return err
	}
	r := &sourceRun{Source: s, env: env, out: out, proc: proc, stored: make(chan int, 1)}
	var telling sync.WaitGroup
	telling.Go(env.Guarded(r.tell))
	defer telling.Wait()
	defer proc.stop()

	failure := r.read(ctx)
	if failure == nil {
		failure = proc.wait()
	}
	err = connector.FlushAndWait(ctx, out, r.whenStored()) // what came before a failure is stored too
	return cmp.Or(ctx.Err(), failure, err)
}

// A sourceRun is one life of a source's program.
type sourceRun struct {
	*Source
	env  *connector.Env
	out  connector.Outlet
	proc *process

	sent, flushed int
	// stored has the latest count that the program has not been told.
	stored chan int
}

func (r *sourceRun) read(ctx context.Context) error {
	limit := r.env.MaxRecordBytes
	if r.format.JSON {
		limit = recordio.MaxJSONLine(limit)
	}
	flush := func() error {
		if r.sent == r.flushed {
			return nil
		}
		return r.out.Flush(ctx, r.whenStored())
	}
	lines := recordio.NewLines(connector.BeforeReads(flush, r.output(ctx)), limit)

	var parser recordio.JSONLineParser
	for number := 1; ; number++ {
		line, err := lines.Next()
		record := client.Record{Value: line}
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, recordio.ErrTooLong):
			err = r.refuse(ctx, lines.Skip(), fmt.Errorf("line %d from %s is over the limit of %d bytes for a record", number, r.name, r.env.MaxRecordBytes))
		case err != nil:
		case !r.format.JSON:
			err = r.out.Send(ctx, record)
		case recordio.IsBlank(line):
			continue
		default:
			if record, err = parser.Parse(line); err != nil {
				err = r.refuse(ctx, line, fmt.Errorf("line %d from %s is not a record: %w", number, r.name, err))
			} else {
				err = r.out.Send(ctx, record)
			}
		}
		if err != nil {
			return err
		}
		r.sent++
	}
}

// output is the program's. It ends within a line only if the program has succeeded, which makes that line whole.
func (r *sourceRun) output(ctx context.Context) io.Reader {
	output, ended := r.proc.untilExit(r.proc.output), true
	return connector.ReaderFunc(func(to []byte) (int, error) {
		n, err := output.Read(to)
		if n > 0 {
			ended = to[n-1] == '\n'
		} else if errors.Is(err, io.EOF) && !ended {
			err = cmp.Or(r.proc.wait(), ctx.Err(), err)
		}
		return n, err
	})
}

func (r *sourceRun) refuse(ctx context.Context, line []byte, reason error) error {
	return r.out.Refuse(ctx, client.Record{Value: connector.Beginning(line)}, reason)
}

// whenStored returns the callback for a flush, which has the program told of all that it has sent so far.
func (r *sourceRun) whenStored() func() error {
	count, isNew := r.sent, r.sent > r.flushed
	r.flushed = count
	return func() error {
		if isNew {
			r.env.Working()
			select {
			case <-r.stored:
			default:
			}
			r.stored <- count
		}
		return nil
	}
}

// tell writes the counts. It blocks until the exit if the program does not read them.
func (r *sourceRun) tell() {
	for {
		select {
		case count := <-r.stored:
			if _, err := fmt.Fprintln(r.proc.input, count); err != nil {
				return
			}
		case <-r.proc.exited:
			return
		}
	}
}
