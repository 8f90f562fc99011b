// Package mosquittotest runs a real mosquitto on loopback, for tests and benchmarks.
package mosquittotest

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
	"testing"
	"time"
)

// Lossless is what docs/connectors.md asks an operator to set.
const Lossless = `
persistence true
max_queued_messages 0
max_inflight_messages 10000
set_tcp_nodelay true
`

// Without the first line, a server that root starts becomes a user who cannot enter its folder.
const commonSettings = `user root
log_type error
log_type warning
log_type notice
log_type information
log_type subscribe
`

const startTimeout = time.Minute

// A Server keeps its port and its files when it is stopped and started.
type Server struct {
	dir, port string

	running *exec.Cmd
	exited  chan struct{}
}

// Start returns a running server that lasts until the test ends, or fails the test.
func Start(t testing.TB, settings ...string) *Server {
	t.Helper()
	s, err := New(t.Context(), t.TempDir(), settings...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Kill)
	return s
}

// New returns a running server that keeps its files in dir. The settings are lines of mosquitto.conf.
func New(ctx context.Context, dir string, settings ...string) (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &Server{dir: dir}
	_, s.port, _ = net.SplitHostPort(listener.Addr().String())
	conf := fmt.Sprintf("%slistener %s 127.0.0.1\n%s\n", commonSettings, s.port, strings.Join(settings, "\n"))
	if err := errors.Join(listener.Close(), os.WriteFile(filepath.Join(dir, "mosquitto.conf"), []byte(conf), 0o600)); err != nil {
		return nil, err
	}
	return s, s.Restart(ctx)
}

// Addr is the server's HOST:PORT.
func (s *Server) Addr() string { return "127.0.0.1:" + s.port }

// Client returns a command of mosquitto_pub or mosquitto_sub that talks to the server.
func (s *Server) Client(ctx context.Context, program string, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, program, append([]string{"-h", "127.0.0.1", "-p", s.port}, args...)...)
}

// Log is what the server has printed since its last start.
func (s *Server) Log() []byte {
	printed, _ := os.ReadFile(filepath.Join(s.dir, "mosquitto.log"))
	return printed
}

// Restart stops the server if it runs, starts it, and returns once it takes connections.
func (s *Server) Restart(ctx context.Context) error {
	s.Stop()
	path, err := exec.LookPath("mosquitto")
	if err != nil {
		path = "/usr/sbin/mosquitto" // not on every user's PATH
	}
	log, err := os.Create(filepath.Join(s.dir, "mosquitto.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd, exited := exec.Command(path, "-c", "mosquitto.conf"), make(chan struct{})
	cmd.Dir, cmd.Stderr, cmd.SysProcAttr = s.dir, log, endWithParent()
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("%w; install Debian's mosquitto", err)
	}
	s.running, s.exited = cmd, exited
	go func() {
		_ = cmd.Wait() // its log says more
		close(exited)
	}()
	if err := s.awaitLog(ctx, " running\n"); err != nil {
		s.Kill()
		return err
	}
	return nil
}

// AwaitSubscriber returns once a client has subscribed to a filter, since the last start.
func (s *Server) AwaitSubscriber(ctx context.Context, filter string) error {
	return s.awaitLog(ctx, " "+filter+"\n")
}

func (s *Server) awaitLog(ctx context.Context, phrase string) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for !bytes.Contains(s.Log(), []byte(phrase)) {
		select {
		case <-time.After(10 * time.Millisecond):
			continue
		case <-s.exited:
		case <-ctx.Done():
		}
		return fmt.Errorf("mosquitto has not printed %q:\n%s", phrase, s.Log())
	}
	return nil
}

// Stop shuts the server down, which saves its sessions if it has persistence.
func (s *Server) Stop() { s.end(syscall.SIGTERM) }

// Kill ends the server at once.
func (s *Server) Kill() { s.end(syscall.SIGKILL) }

func (s *Server) end(signal os.Signal) {
	if s.running != nil {
		_ = s.running.Process.Signal(signal) // fails only if it has exited already
		<-s.exited
		s.running = nil
	}
}
