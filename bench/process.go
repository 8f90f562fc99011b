package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// startTimeout is how long a server has to become ready.
const startTimeout = time.Minute

const anyPort = "127.0.0.1:0"

// command returns a command that dies with ctx, or with this process. It has a
// process group of its own, so Ctrl-C reaches it only through ctx.
func command(ctx context.Context, path string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd
}

// runCommand runs cmd to its end. An error includes what it complained of.
func runCommand(cmd *exec.Cmd) error {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return nil
}

// A server is a process that runs until it is stopped.
type server struct {
	cmd    *exec.Cmd
	exited chan struct{}
	err    error // set before exited is closed
}

// startServer starts a tool in dir, and returns the first line that it prints
// with ready in it.
func (l *lab) startServer(ctx context.Context, dir string, t tool, ready string, args ...string) (s *server, line string, err error) {
	path, err := l.tools.path(ctx, t)
	if err != nil {
		return nil, "", err
	}
	return startCommand(command(ctx, path, args...), dir, t.name, ready)
}

// startCommand is startServer for a command that is made already.
func startCommand(cmd *exec.Cmd, dir, name, ready string) (s *server, line string, err error) {
	log, err := os.Create(filepath.Join(dir, name+".out"))
	if err != nil {
		return nil, "", err
	}
	defer log.Close()
	s = &server{cmd: cmd, exited: make(chan struct{})}
	s.cmd.Dir, s.cmd.Stdout, s.cmd.Stderr = dir, log, log
	if err := s.cmd.Start(); err != nil {
		return nil, "", err
	}
	go func() {
		s.err = s.cmd.Wait()
		close(s.exited)
	}()
	if line, err = s.awaitLine(log.Name(), ready); err != nil {
		s.kill()
		return nil, "", fmt.Errorf("%s did not start: %w", name, err)
	}
	return s, line, nil
}

func (s *server) awaitLine(log, ready string) (string, error) {
	for timeout := time.After(startTimeout); ; {
		var failure error
		select {
		case <-time.After(time.Millisecond):
		case <-s.exited:
			failure = errors.New(s.cmd.ProcessState.String())
		case <-timeout:
			failure = fmt.Errorf("still not ready after %s", startTimeout)
		}
		printed, err := os.ReadFile(log)
		if err = errors.Join(failure, err); err != nil {
			return "", fmt.Errorf("%w\n%s", err, bytes.TrimSpace(printed))
		}
		for line := range strings.Lines(string(printed)) {
			if strings.Contains(line, ready) && strings.HasSuffix(line, "\n") {
				return line, nil
			}
		}
	}
}

// A condition reports whether what is awaited has happened.
type condition func() (bool, error)

// await looks less often as time goes on, so that it neither rounds up a short run nor slows a long one.
func (s *server) await(met condition) error {
	for start, exited := time.Now(), false; ; {
		if ok, err := met(); ok || err != nil {
			return err
		} else if exited {
			return fmt.Errorf("%s ended early: %s", s.cmd, s.cmd.ProcessState)
		}
		select {
		case <-time.After(time.Millisecond + time.Since(start)/100):
		case <-s.exited:
			exited = true
		}
	}
}

// kill ends the server at once. Its data is about to be deleted anyway.
func (s *server) kill() { _ = s.end(syscall.SIGKILL) }

// end signals the server, and returns how it exited.
func (s *server) end(signal os.Signal) error {
	s.signal(signal)
	<-s.exited
	return s.err
}

func (s *server) signal(signal os.Signal) {
	_ = s.cmd.Process.Signal(signal) // fails only if it has exited already
}

// The lines of /proc/PID/status that give resident memory: now, and at its highest.
const (
	residentNow  = "VmRSS:"
	residentPeak = "VmHWM:"
)

func (s *server) residentMB(line string) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.cmd.Process.Pid))
	if err != nil {
		return 0, err
	}
	var kibibytes float64
	_, rest, _ := strings.Cut(string(status), line)
	_, err = fmt.Sscan(rest, &kibibytes)
	return kibibytes * 1024 / 1e6, err
}

// cpuTime is what the server has used so far, in the kernel too.
func (s *server) cpuTime() (time.Duration, error) {
	const schedulersClock = 2 // as in clock_getcpuclockid(3), which Go lacks
	var used unix.Timespec
	err := unix.ClockGettime(int32(^s.cmd.Process.Pid<<3|schedulersClock), &used)
	return time.Duration(used.Nano()), os.NewSyscallError("clock_gettime", err)
}

// freeAddresses is for servers that cannot pick a port themselves.
func freeAddresses(n int) ([]string, error) {
	addresses := make([]string, n)
	for i := range addresses {
		listener, err := net.Listen("tcp", anyPort)
		if err != nil {
			return nil, err
		}
		defer listener.Close() // only at the end, so that all differ
		addresses[i] = listener.Addr().String()
	}
	return addresses, nil
}
