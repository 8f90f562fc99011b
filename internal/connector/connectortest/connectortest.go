// Package connectortest runs a connector's config through the real runner, for tests.
//
//	cluster := leattest.Start(t)
//	run := connectortest.Start(t, cluster.Client(), config)
//	run.AwaitRecords(3)
//	values := connectortest.Values(t, cluster.Client(), "topic", 3)
package connectortest

import (
	"bytes"
	"context"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/connector"
	"github.com/leatstream/leat/internal/connector/kinds"
	"github.com/leatstream/leat/internal/transform/wasm"
)

// patience is how long anything is waited for before the test fails.
const patience = time.Minute

// Options are where a connector runs. The zero value is a node without the two folders.
type Options struct {
	Secrets map[string]string
	// FilesDir is the --files-dir, which Anywhere lets paths leave, as `connector run` does.
	FilesDir string
	Anywhere bool
	// ExecutableDir is the --connector-dir.
	ExecutableDir string
	// StateDir is a new temporary folder unless it is set, as it must be for a second run to go on.
	StateDir string
	// Kinds takes the place of the real table.
	Kinds connector.Kinds
}

// Parse reads a config as Start does.
func (o Options) Parse(text string) (*connector.Config, error) {
	if o.Kinds == nil {
		o.Kinds = kinds.All()
	}
	return connector.Parse([]byte(text), o.Kinds, connector.SecretsOf(o.Secrets))
}

// Parse is Options.Parse with no options.
func Parse(text string) (*connector.Config, error) { return Options{}.Parse(text) }

// Start is Options.Start with no options.
func Start(t testing.TB, c *client.Client, text string) *Run {
	t.Helper()
	return Options{}.Start(t, c, text)
}

// Start creates a config's topics, and runs it until Stop or the end of the test.
func (o Options) Start(t testing.TB, c *client.Client, text string) *Run {
	t.Helper()
	config, err := o.Parse(text)
	if err == nil {
		err = config.CreateTopics(t.Context(), c.Admin())
	}
	if err != nil {
		t.Fatal(err)
	}
	if o.StateDir == "" {
		o.StateDir = t.TempDir()
	}
	ctx, stop := context.WithCancel(context.Background())
	running, end := context.WithCancel(context.Background())
	r := &Run{t: t, stop: stop, running: running}
	r.runner = connector.NewRunner(config, connector.Host{
		Client: c, Engine: wasm.New(wasm.Limits{}), Log: slog.New(slog.NewTextHandler(&r.log, nil)),
		Files: connector.Files{Dir: o.FilesDir, Anywhere: o.Anywhere}, StateDir: o.StateDir, ExecutableDir: o.ExecutableDir,
	})
	go func() {
		defer end()
		r.err = r.runner.Run(ctx)
	}()
	t.Cleanup(func() {
		if _ = r.Stop(); t.Failed() {
			t.Logf("the connector's log:\n%s", r.Log())
		}
	})
	return r
}

// A Run is a connector that has been started.
type Run struct {
	t       testing.TB
	runner  *connector.Runner
	log     sharedBuffer
	stop    func()
	running context.Context // ends once err is set
	err     error
}

// A Status is how a connector is doing. Its counts are since it started.
type Status struct {
	State client.TaskState
	// Records were stored or confirmed, and Skipped were passed over as on-error allows.
	Records, Skipped, Lag int64
	// Failures counts the attempts that failed.
	Failures int64
	// LastError is why it is retrying or has failed.
	LastError string
}

// Status is how it is doing now.
func (r *Run) Status() Status {
	s, failures := r.runner.Status()
	status := Status{State: s.State, Records: s.Out, Skipped: s.Skipped + s.DeadLettered, Lag: s.Lag, Failures: failures}
	if s.State == client.TaskRetrying || s.State == client.TaskFailed {
		status.LastError = s.Error
	}
	return status
}

// Log is all that it has logged.
func (r *Run) Log() string {
	r.log.mu.Lock()
	defer r.log.mu.Unlock()
	return r.log.buffer.String()
}

// Await returns the first status that is wanted, and fails the test if none comes.
func (r *Run) Await(wanted func(Status) bool) Status {
	r.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(5 * time.Millisecond) {
		ended, status := r.running.Err() != nil, r.Status()
		if wanted(status) {
			return status
		} else if ended || time.Now().After(deadline) {
			r.t.Fatalf("the connector never had the status that was awaited; it has %+v", status)
		}
	}
}

// AwaitState waits for a state, such as client.TaskRetrying.
func (r *Run) AwaitState(state client.TaskState) Status {
	r.t.Helper()
	return r.Await(func(s Status) bool { return s.State == state })
}

// AwaitRecords waits until at least count records are stored, or confirmed.
func (r *Run) AwaitRecords(count int) Status {
	r.t.Helper()
	return r.Await(func(s Status) bool { return s.Records >= int64(count) })
}

// Wait returns the error that the connector ends with by itself.
func (r *Run) Wait() error {
	r.t.Helper()
	select {
	case <-r.running.Done():
	case <-time.After(patience):
		r.t.Fatalf("the connector did not end; it has %+v", r.Status())
	}
	return r.err
}

// Stop ends the connector as Ctrl-C does, and is then like Wait.
func (r *Run) Stop() error {
	r.t.Helper()
	r.stop()
	return r.Wait()
}

type sharedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *sharedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}
