// Package pgtest runs a real PostgreSQL server on loopback, for tests and benchmarks.
package pgtest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/leatstream/leat/internal/servertest"
)

// Password is that of the superuser, postgres.
const Password = "pg-test-s3cret"

const nobody = 65534 // PostgreSQL refuses to run as root

// A Server keeps its port and its data when it is stopped and started.
type Server struct {
	bin, dir, port string
	settings       []string
	process        *servertest.Process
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
	dir, err := os.MkdirTemp(parent, "leat-postgres-")
	if err != nil {
		return nil, err
	}
	s := &Server{bin: filepath.Dir(installed[len(installed)-1]), dir: dir, settings: settings}
	if err = s.initialize(ctx); err == nil {
		s.port, err = servertest.FreePort()
	}
	if err == nil {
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
	if os.Getuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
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
func (s *Server) Restart(ctx context.Context) (err error) {
	s.Stop()
	args := []string{"-D", "data", "-h", "127.0.0.1", "-p", s.port, "-k", ""}
	for _, setting := range s.settings {
		args = append(args, "-c", setting)
	}
	cmd := s.command(context.WithoutCancel(ctx), "postgres", args...)
	s.process, err = servertest.Start(ctx, cmd, filepath.Join(s.dir, "log"), syscall.SIGQUIT, func(ctx context.Context) error {
		conn, err := s.Connect(ctx)
		if err != nil {
			return err
		}
		return conn.Close(ctx)
	})
	return err
}

// Stop ends the server's sessions, rolls back what they had under way, and shuts it down.
func (s *Server) Stop() { s.process.End(syscall.SIGINT) }

// Crash stops the server with no checkpoint, so that it has to recover at its next start.
func (s *Server) Crash() { s.process.End(syscall.SIGQUIT) }

// Close stops the server and removes its data.
func (s *Server) Close() error {
	s.Crash()
	return os.RemoveAll(s.dir)
}
