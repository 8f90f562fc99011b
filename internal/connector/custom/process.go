package custom

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"

	"github.com/leatstream/leat/internal/connector"
)

const (
	// startTime is how long a program must last to count as working, if it shows that in no other way.
	startTime = time.Second
	// termGrace is the time between SIGTERM and SIGKILL.
	termGrace = 2 * time.Second
	// strayGrace is how long to wait on a pipe after the exit, in case something that has
	// left the process group holds it open.
	strayGrace = time.Second
)

// A process is a running program, and its process group.
type process struct {
	name string
	pid  int
	// input is its standard input, and unread the other end of that pipe.
	input, unread  *os.File
	output, stderr *os.File
	log            *outputLog
	logging        sync.WaitGroup

	// stop terminates it if need be, and frees all that it had.
	stop   func()
	exited chan struct{}
	err    error // set before exited is closed
}

// start starts a program, which is terminated when ctx ends. The caller must call stop.
func (p *program) start(ctx context.Context, env *connector.Env) (*process, error) {
	cmd, err := p.command(env)
	if err != nil {
		return nil, err
	}
	proc := &process{name: p.name, log: newOutputLog(env), exited: make(chan struct{})}
	var stdout, stderr *os.File
	var failures [3]error
	proc.unread, proc.input, failures[0] = os.Pipe()
	proc.output, stdout, failures[1] = os.Pipe()
	proc.stderr, stderr, failures[2] = os.Pipe()
	defer stdout.Close()
	defer stderr.Close()
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = proc.unread, stdout, stderr, ownGroup()

	if err = errors.Join(failures[:]...); err == nil {
		started := make(chan error)
		go func() {
			runtime.LockOSThread() // the child dies with the thread that started it
			defer runtime.UnlockOSThread()
			untie, err := startTied(cmd)
			if started <- err; err == nil {
				working := time.AfterFunc(startTime, env.Working)
				proc.err = cmd.Wait()
				working.Stop()
				untie()
				proc.interruptPipes()
				close(proc.exited)
			}
		}()
		err = <-started
	}
	if err != nil {
		proc.closePipes()
		return nil, fmt.Errorf("cannot start %s; if it is a script, check its #! line and that its lines end in LF: %w", p.name, err)
	}
	proc.pid = cmd.Process.Pid
	proc.logging.Go(env.Guarded(func() { proc.log.readLines(proc.untilExit(proc.stderr), proc.log.print) }))
	proc.stop = proc.terminateWith(ctx)
	return proc, nil
}

func (p *process) interruptPipes() {
	// These fail only for a pipe that is closed.
	_ = p.input.SetWriteDeadline(time.Now())
	_ = p.output.SetReadDeadline(time.Now().Add(strayGrace))
	_ = p.stderr.SetReadDeadline(time.Now().Add(strayGrace))
}

func (p *process) closePipes() {
	for _, pipe := range []*os.File{p.input, p.unread, p.output, p.stderr} {
		pipe.Close()
	}
}

// untilExit reads all that the process wrote to a pipe, however late the caller comes for it.
func (p *process) untilExit(pipe *os.File) io.Reader {
	return connector.ReaderFunc(func(to []byte) (int, error) {
		n, err := pipe.Read(to)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			_ = pipe.SetReadDeadline(time.Now().Add(strayGrace)) // if it is closed, Read says so
			n, err = pipe.Read(to)
		}
		if errors.Is(err, os.ErrDeadlineExceeded) {
			err = io.EOF
		}
		return n, err
	})
}

// terminate ends the process group, and returns once the process has exited.
func (p *process) terminate() {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		select {
		case <-p.exited:
			return
		default:
			_ = syscall.Kill(-p.pid, signal) // fails only if all have exited
		}
		select {
		case <-p.exited:
		case <-time.After(termGrace):
		}
	}
	<-p.exited
}

func (p *process) terminateWith(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var ending sync.WaitGroup
	ending.Go(func() {
		<-ctx.Done()
		p.terminate()
		p.finishLog()
	})
	return func() {
		cancel()
		ending.Wait()
		p.closePipes()
		p.log.noteDropped()
	}
}

// wait returns nil for exit status 0, and otherwise an error with the last words on standard error.
func (p *process) wait() error {
	if <-p.exited; p.err == nil {
		return nil
	}
	p.finishLog()
	return fmt.Errorf("%s ended with %w%s", p.name, p.err, p.log.lastWords())
}

func (p *process) finishLog() {
	defer time.AfterFunc(strayGrace, func() { p.stderr.Close() }).Stop()
	p.logging.Wait()
}
