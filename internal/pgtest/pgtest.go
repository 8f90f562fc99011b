// Package pgtest runs a real PostgreSQL server on loopback, for tests and benchmarks.
package pgtest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// Password is that of the superuser, postgres.
const Password = "pg-test-s3cret"

const (
	nobody       = 65534 // PostgreSQL refuses to run as root
	startTimeout = time.Minute
)

// A Server keeps its port and its data when it is stopped and started.
type Server struct {
	bin, dir, port string
	settings       []string

	running *exec.Cmd
	exited  chan struct{}
}

// Start returns a running server that lasts until the test ends, or fails the test.
// Each setting is NAME=VALUE.
func Start(t testing.TB, settings ...string) *Server {
	t.Helper()
	s, err := New(t.Context(), "", settings...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}

// New returns a running server that lasts until Close. It keeps its files in a new folder
// in parent, which every user must be able to enter; "" is the temporary folder.
func New(ctx context.Context, parent string, settings ...string) (*Server, error) {
	installed, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(installed) == 0 {
		return nil, errors.New("there is no server in /usr/lib/postgresql; install Debian's postgresql")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &Server{bin: filepath.Dir(installed[len(installed)-1]), settings: settings}
	_, s.port, _ = net.SplitHostPort(listener.Addr().String())
	if s.dir, err = os.MkdirTemp(parent, "leat-postgres-"); err == nil {
		err = s.initialize(ctx)
	}
	if err = errors.Join(err, listener.Close()); err == nil {
		err = s.Restart(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Server) initialize(ctx context.Context) error {
	if os.Getuid() == 0 {
		if err := os.Chown(s.dir, nobody, nobody); err != nil {
			return err
		}
	}
	if err := os.WriteFile(filepath.Join(s.dir, "password"), []byte(Password), 0o644); err != nil {
		return err
	}
	initdb := s.command(ctx, "initdb", "-D", "data", "--username=postgres", "--pwfile=password",
		"--auth=scram-sha-256", "--encoding=UTF8", "--no-locale", "--no-sync")
	if output, err := initdb.CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, output)
	}
	return nil
}

func (s *Server) command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(s.bin, name), args...)
	cmd.Dir, cmd.Env = s.dir, []string{"TZ=UTC"}
	cmd.SysProcAttr = &syscall.SysProcAttr{}
	endWithParent(cmd.SysProcAttr)
	if os.Getuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return cmd
}

// Addr is the server's HOST:PORT.
func (s *Server) Addr() string { return "127.0.0.1:" + s.port }

// URL connects as the superuser, to the database postgres.
func (s *Server) URL() string {
	return "postgres://postgres:" + Password + "@" + s.Addr() + "/postgres"
}

// Connect returns a connection, which the caller closes. It does not outlast Stop.
func (s *Server) Connect(ctx context.Context) (*pgx.Conn, error) { return pgx.Connect(ctx, s.URL()) }

// Restart stops the server if it runs, starts it, and returns once it takes connections.
func (s *Server) Restart(ctx context.Context) error {
	s.Stop()
	log, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	args := []string{"-D", "data", "-h", "127.0.0.1", "-p", s.port, "-k", ""}
	for _, setting := range s.settings {
		args = append(args, "-c", setting)
	}
	cmd, exited := s.command(context.WithoutCancel(ctx), "postgres", args...), make(chan struct{})
	cmd.Stderr = log
	if err := cmd.Start(); err != nil {
		return err
	}
	s.running, s.exited = cmd, exited
	go func() {
		_ = cmd.Wait() // its log says more
		close(exited)
	}()
	if err := s.awaitReady(ctx); err != nil {
		printed, _ := os.ReadFile(log.Name())
		return fmt.Errorf("PostgreSQL did not start: %w\n%s", err, printed)
	}
	return nil
}

func (s *Server) awaitReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		conn, err := s.Connect(ctx)
		if err == nil {
			return conn.Close(ctx)
		}
		select {
		case <-time.After(20 * time.Millisecond):
		case <-s.exited:
			return err
		case <-ctx.Done():
			return err
		}
	}
}

// Stop ends the server's sessions, rolls back what they had under way, and shuts it down.
func (s *Server) Stop() { s.end(syscall.SIGINT) }

// Crash stops the server with no checkpoint, so that it has to recover at its next start.
func (s *Server) Crash() { s.end(syscall.SIGQUIT) }

func (s *Server) end(signal os.Signal) {
	if s.running != nil {
		_ = s.running.Process.Signal(signal) // fails only if it has exited already
		<-s.exited
		s.running = nil
	}
}

// Close stops the server and removes its data.
func (s *Server) Close() error {
	s.Crash()
	return os.RemoveAll(s.dir)
}
