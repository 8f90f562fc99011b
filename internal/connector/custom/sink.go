package custom

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/connector"
	"github.com/leatstream/leat/internal/wire"
)

const (
	// catchUpTime is how long a program has to confirm what came before a refused record,
	// before it is made to by the end of its input.
	catchUpTime = time.Second
	// exitTimeout is how long a program has to exit after the end of its input.
	exitTimeout = 30 * time.Second
)

// Sink gives records to a program's standard input.
type Sink struct{ program }

// NewSink returns a sink that runs the executable of a name.
func NewSink(origin connector.Origin) connector.Settings { return &Sink{newProgram(origin)} }

// Write implements [connector.Sink].
func (s *Sink) Write(ctx context.Context, env *connector.Env, in connector.Inlet) error {
	var records []client.Record
	for {
		r := &sinkRun{Sink: s, env: env, in: in, records: records, progress: wire.NewSignal()}
		if err := r.run(ctx); !errors.Is(err, connector.ErrLineBreak) || !r.behind {
			return err
		}
		if err := in.Refuse(ctx, connector.ErrLineBreak); err != nil {
			return err
		}
		records = r.records[1:]
	}
}

// A sinkRun is one life of a sink's program.
type sinkRun struct {
	*Sink
	env  *connector.Env
	in   connector.Inlet
	proc *process
	// records are those of the latest batch that the program has not been given.
	records []client.Record
	// written counts the lines that went into the pipe whole.
	written int
	// behind says that the run ended to have all confirmed that came before a refused record.
	behind bool

	mu                 sync.Mutex
	offered, confirmed int
	progress           wire.Signal
}

// run returns why the feeding ended, or a failure of the program's.
func (r *sinkRun) run(outer context.Context) (err error) {
	ctx, fail := context.WithCancelCause(outer)
	defer fail(nil)
	if r.proc, err = r.start(ctx, r.env); err != nil {
		return err
	}
	defer r.proc.stop()
	feeding, stopFeeding := context.WithCancel(ctx)
	defer stopFeeding()
	var listening sync.WaitGroup
	listening.Go(r.env.Guarded(func() { r.listen(fail) }))
	listening.Go(func() { <-r.proc.exited; stopFeeding() })

	reason := r.feed(feeding)
	early := feeding.Err() != nil || errors.Is(reason, errNotTaken)
	r.proc.input.Close()
	defer time.AfterFunc(exitTimeout, func() {
		fail(fmt.Errorf("%s did not exit within %s of the end of its input", r.name, exitTimeout))
	}).Stop()
	err = r.proc.wait()
	defer time.AfterFunc(2*strayGrace, func() { r.proc.output.Close() }).Stop()
	listening.Wait()
	if err = cmp.Or(context.Cause(ctx), err); err != nil {
		return err
	}
	// Exit status 0 confirms all, but not what never left the pipe.
	unread, err := io.ReadAll(r.proc.unread)
	if err != nil {
		return err
	}
	err = r.confirm(r.written - bytes.Count(unread, []byte("\n")))
	if err == nil && (early || len(unread) > 0) {
		err = fmt.Errorf("%s exited before the end of its input", r.name)
	}
	return cmp.Or(err, reason)
}

var errNotTaken = errors.New("the program takes no more")

func (r *sinkRun) feed(ctx context.Context) (err error) {
	for {
		for len(r.records) == 0 {
			if r.records, err = r.in.Next(ctx); err != nil {
				return err
			}
		}
		count, err := r.format.Write(r, r.records)
		if err != nil {
			return errNotTaken
		}
		if r.records = r.records[count:]; len(r.records) == 0 {
			continue
		}
		// Only the first unconfirmed record can be refused.
		if r.behind = !r.caughtUp(); r.behind {
			return connector.ErrLineBreak
		}
		if err := r.in.Refuse(ctx, connector.ErrLineBreak); err != nil {
			return err
		}
		r.records = r.records[1:]
	}
}

// Write gives the program whole lines, and counts them.
func (r *sinkRun) Write(lines []byte) (int, error) {
	r.mu.Lock()
	r.offered += bytes.Count(lines, []byte("\n"))
	r.mu.Unlock()
	n, err := r.proc.input.Write(lines)
	r.written += bytes.Count(lines[:n], []byte("\n"))
	return n, err
}

func (r *sinkRun) caughtUp() bool {
	for timeout := time.After(catchUpTime); ; {
		r.mu.Lock()
		done := r.confirmed == r.offered
		r.mu.Unlock()
		if done {
			return true
		}
		select {
		case <-r.progress:
		case <-timeout:
			return false
		}
	}
}

// listen takes the counts on standard output, and logs what else is there.
func (r *sinkRun) listen(fail func(error)) {
	r.proc.log.readLines(r.proc.untilExit(r.proc.output), func(line []byte) {
		if count, err := strconv.Atoi(string(line)); err != nil {
			r.proc.log.print(line)
		} else if err := r.confirm(count); err != nil {
			fail(err)
		}
	})
}

// confirm takes the count of records that the program has dealt with so far.
func (r *sinkRun) confirm(count int) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if count > r.offered {
		return connector.Lasting(fmt.Errorf("%s confirmed %d records of the %d that it was given; a number on its standard output is the count so far", r.name, count, r.offered))
	} else if count > r.confirmed {
		r.in.Confirm(count - r.confirmed)
		r.confirmed = count
		r.progress.Raise()
	}
	return nil
}
