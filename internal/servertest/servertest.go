// Package servertest runs another program's server on loopback, for tests and benchmarks.
package servertest

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"syscall"
	"time"
)

const patience = time.Minute

// FreePort returns a port of 127.0.0.1 that nobody listens on just now.
func FreePort() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	return port, listener.Close()
}

// A Process is one life of a server.
type Process struct {
	cmd    *exec.Cmd
	log    string
	exited chan struct{}
}

// Start returns once the server is ready. Its standard error goes to the file log. It gets the signal abort
// if it does not become ready or, on Linux, if this process dies, as a test that times out does.
func Start(ctx context.Context, cmd *exec.Cmd, log string, abort syscall.Signal, ready func(context.Context) error) (*Process, error) {
	stderr, err := os.Create(log)
	if err != nil {
		return nil, err
	}
	defer stderr.Close()
	cmd.Stderr = stderr
	endWithParent(cmd, abort)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &Process{cmd: cmd, log: log, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // its log says more
		close(p.exited)
	}()
	if err := p.Await(ctx, ready); err != nil {
		p.End(abort)
		return nil, err
	}
	return p, nil
}

// Await repeats a check until it passes. It fails, with the log, if the server exits or a minute goes by.
func (p *Process) Await(ctx context.Context, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		err := check(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-time.After(10 * time.Millisecond):
			continue
		case <-p.exited:
		case <-ctx.Done():
		}
		printed, _ := os.ReadFile(p.log)
		return fmt.Errorf("%s: %w\n%s", p.cmd.Path, err, printed)
	}
}

// End signals the server, and waits until it has exited. It does nothing if that is over, or p is nil.
func (p *Process) End(signal syscall.Signal) {
	if p != nil {
		_ = p.cmd.Process.Signal(signal) // fails only if it has exited already
		<-p.exited
	}
}
