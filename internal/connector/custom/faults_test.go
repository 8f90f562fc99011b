package custom_test

import (
	"context"
	"log/slog"
	"strings"
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/connector"
)

// A faultyHandler panics on the goroutine that reads a program's standard error.
type faultyHandler struct{ slog.Handler }

func (faultyHandler) Enabled(context.Context, slog.Level) bool { return true }

func (faultyHandler) Handle(_ context.Context, record slog.Record) error {
	if record.Message == "the program says" {
		panic("out of order")
	}
	return nil
}

func TestAPanicInAKindsGoroutineFailsOnlyItsConnector(t *testing.T) {
	s := newSite(t, "echo hello >&2; exec sleep 600")
	config, err := s.Parse("{name: c, type: mine, topic: t}")
	s.must(err)
	s.must(config.CreateTopics(t.Context(), s.client.Admin()))
	runner := connector.NewRunner(config, connector.Host{
		Client: s.client, Log: slog.New(faultyHandler{slog.DiscardHandler}), StateDir: s.StateDir, ExecutableDir: s.ExecutableDir,
	})
	err = runner.Run(t.Context())
	if status, _ := runner.Status(); err == nil || status.State != client.TaskFailed || !strings.Contains(status.Error, "out of order") {
		t.Fatalf("it ended with %v and %+v", err, status)
	}
}

func TestASecretThatTheLogEscapesIsHidden(t *testing.T) {
	s := newSite(t, `printf '%s\n' "$KEY" >&2; exit 1`)
	s.Secrets = map[string]string{"KEY": "private\xff\x7f\"key"}
	run := s.start("secrets: [{name: KEY}]")
	if shown := run.AwaitState(client.TaskRetrying).LastError + run.Log(); strings.Contains(shown, "private") {
		t.Fatalf("it showed %s", shown)
	}
}
