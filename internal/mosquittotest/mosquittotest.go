// Package mosquittotest runs a real mosquitto on loopback, for tests and benchmarks.
package mosquittotest

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/leatstream/leat/internal/servertest"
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

const logName = "mosquitto.log"

// A Server keeps its port and its files when it is stopped and started.
type Server struct {
	dir, port string
	process   *servertest.Process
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
	port, err := servertest.FreePort()
	if err != nil {
		return nil, err
	}
	conf := fmt.Sprintf("%slistener %s 127.0.0.1\n%s\n", commonSettings, port, strings.Join(settings, "\n"))
	if err := os.WriteFile(filepath.Join(dir, "mosquitto.conf"), []byte(conf), 0o600); err != nil {
		return nil, err
	}
	s := &Server{dir: dir, port: port}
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
	printed, _ := os.ReadFile(filepath.Join(s.dir, logName))
	return printed
}

// Restart stops the server if it runs, starts it, and returns once it takes connections.
func (s *Server) Restart(ctx context.Context) error {
	s.Stop()
	path, err := exec.LookPath("mosquitto")
	if err != nil {
		path, err = exec.LookPath("/usr/sbin/mosquitto") // not on every user's PATH
	}
	if err != nil {
		return fmt.Errorf("%w; install Debian's mosquitto", err)
	}
	cmd := exec.Command(path, "-c", "mosquitto.conf")
	cmd.Dir = s.dir
	s.process, err = servertest.Start(ctx, cmd, filepath.Join(s.dir, logName), syscall.SIGKILL, s.hasPrinted(" running\n"))
	return err
}

// AwaitSubscriber returns once a client has subscribed to a filter, since the last start.
func (s *Server) AwaitSubscriber(ctx context.Context, filter string) error {
	return s.process.Await(ctx, s.hasPrinted(" "+filter+"\n"))
}

func (s *Server) hasPrinted(phrase string) func(context.Context) error {
	return func(context.Context) error {
		if !bytes.Contains(s.Log(), []byte(phrase)) {
			return fmt.Errorf("it has not printed %q", phrase)
		}
		return nil
	}
}

// Stop shuts the server down, which saves its sessions if it has persistence.
func (s *Server) Stop() { s.process.End(syscall.SIGTERM) }

// Kill ends the server at once.
func (s *Server) Kill() { s.process.End(syscall.SIGKILL) }
