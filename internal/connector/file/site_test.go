package file_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/connector"
	"github.com/leatstream/leat/internal/connector/connectortest"
	"github.com/leatstream/leat/leattest"
)

// A site is a cluster and a --files-dir, for one parallel test.
type site struct {
	connectortest.Options
	t      *testing.T
	client *client.Client
	topic  string
}

func newSite(t *testing.T) *site {
	t.Parallel()
	s := &site{t: t, client: leattest.Start(t).Client(), topic: "records"}
	s.FilesDir, s.StateDir = filepath.Join(t.TempDir(), "files"), t.TempDir()
	s.must(os.Mkdir(s.FilesDir, 0o700))
	return s
}

func (s *site) must(err error) {
	if s.t.Helper(); err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) path(name string) string { return filepath.Join(s.FilesDir, name) }

// add appends to a file, which it creates if need be.
func (s *site) add(name, text string) {
	file, err := os.OpenFile(s.path(name), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	s.must(err)
	_, err = file.WriteString(text)
	s.must(errors.Join(err, file.Close()))
}

// outside makes ../outside/private, and returns its path.
func (s *site) outside() string {
	s.must(os.Mkdir(s.path("../outside"), 0o700))
	s.add("../outside/private", "private\n")
	return s.path("../outside/private")
}

func (s *site) config(kind, top, settings string) string {
	path := map[string]string{"file-source": ".", "file-sink": "new/folder/out"}[kind]
	return fmt.Sprintf("name: c\ntype: %s\ntopic: %s\n%s\nparameters: {path: %s, %s}", kind, s.topic, top, path, settings)
}

func (s *site) source(settings string) *connectortest.Run {
	return s.Start(s.t, s.client, s.config("file-source", "", "interval: 5ms, settle: 30ms, "+settings))
}

// expect waits for the topic to have so many records, stops the source, and compares.
func (s *site) expect(run *connectortest.Run, want ...string) {
	s.t.Helper()
	connectortest.Values(s.t, s.client, s.topic, len(want))
	s.must(run.Stop())
	if diff := cmp.Diff(want, connectortest.Values(s.t, s.client, s.topic, connectortest.All)); diff != "" {
		s.t.Fatalf("%.2000s", diff)
	}
}

var errBroken = errors.New("the cluster is gone")

// A brokenOutlet takes records and never stores them.
type brokenOutlet struct{ connector.Outlet }

func (brokenOutlet) Send(context.Context, client.Record) error { return nil }
func (brokenOutlet) Flush(context.Context, func() error) error { return errBroken }
