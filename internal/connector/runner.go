package connector

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/avro/schemas"
	"github.com/leatstream/leat/internal/task"
	"github.com/leatstream/leat/internal/transform"
	"github.com/leatstream/leat/internal/transform/catalog"
	"github.com/leatstream/leat/internal/wire"
)

// stopGrace is how long a connector that is stopping has to finish what it holds. It leaves
// time to store its position before a node cuts it off.
const stopGrace = 4 * time.Second

// A Host is the place where a connector runs. Client, Engine and Log are required.
type Host struct {
	Client     *client.Client
	Engine     transform.Engine
	Meters     *catalog.Meters
	Cores      *transform.Cores
	Registries *schemas.Outside
	Log        *slog.Logger
	Progress   *task.Progress

	// These are as in Env.
	Files                   Files
	StateDir, ExecutableDir string
}

// A Runner runs one connector, once.
type Runner struct {
	config *Config
	host   Host
	env    *Env
	meter  meter
	// fault ends the run, after a panic outside its own goroutine.
	fault context.CancelCauseFunc
}

// NewRunner returns a runner for a config that was parsed with its secrets.
func NewRunner(c *Config, host Host) *Runner {
	r := &Runner{config: c, host: host}
	r.meter.Progress = cmp.Or(host.Progress, new(task.Progress))
	r.env = &Env{
		Identity: Identity(host.Client, c.Name), Files: host.Files, StateDir: host.StateDir, ExecutableDir: host.ExecutableDir,
		Log: slog.New(hidingHandler{host.Log.Handler(), c.hider}), Hide: c.hider.add, Working: r.working,
		Guarded: r.guarded, Place: r.meter.Place, KeepPlace: r.meter.KeepPlace,
	}
	return r
}

// Identity is as in Env.
func Identity(c *client.Client, name string) string {
	sum := sha256.Sum256([]byte(c.ClusterID() + "/" + name))
	return hex.EncodeToString(sum[:8])
}

// A mover is a source or a sink, with what it keeps from one attempt to the next.
type mover interface {
	attempt(ctx context.Context) error
	// close stores what can still be stored. It is safe to repeat.
	close() error
}

// Run returns nil when ctx has ended or the source has no more records, and otherwise
// the failure that trying again would not mend.
func (r *Runner) Run(ctx context.Context) error {
	var m mover = &source{Runner: r}
	if r.config.Sink {
		m = &sink{Runner: r}
	}
	defer r.close(m)
	unfaulted, fault := context.WithCancelCause(ctx)
	defer fault(nil)
	r.fault = fault
	err := task.Keep(ctx, r.env.Log, r.meter.Progress, func(ctx context.Context) (err error) {
		if err = Lasting(r.checkExecutable()); err == nil {
			err = task.Guard(r.env.Log, func() error { return markLasting(m.attempt(unfaulted)) })
		}
		err = cmp.Or(context.Cause(unfaulted), err)
		if err == nil || task.IsLasting(err) {
			r.close(m) // once its end is known, a task may store nothing more
		}
		if ctx.Err() != nil || err == nil {
			return nil
		}
		r.meter.running.Store(false)
		r.meter.failures.Add(1)
		return r.config.Hide(err)
	})
	if !task.IsLasting(err) { // the stop came just after a failure that may pass
		return nil
	}
	return err
}

// guarded is as in Env.
func (r *Runner) guarded(work func()) func() {
	return func() {
		if err := task.Guard(r.env.Log, func() error { work(); return nil }); err != nil {
			r.fault(err)
		}
	}
}

func (r *Runner) close(m mover) {
	if err := m.close(); err != nil {
		r.env.Log.Warn("stopped before the cluster had confirmed everything", "error", err)
	}
}

// checkExecutable is here so that a misspelt type gets its suggestion.
func (r *Runner) checkExecutable() error {
	c := r.config
	if !c.custom || c.likelyType == "" {
		return nil
	}
	if _, err := os.Stat(filepath.Join(r.env.ExecutableDir, c.Type)); err == nil && r.env.ExecutableDir != "" {
		return nil
	}
	return fmt.Errorf("type %q is neither built in nor an executable in the --connector-dir%s", c.Type, c.TypeAdvice())
}

// withGrace returns a context that ends stopGrace after ctx.
func withGrace(ctx context.Context) (context.Context, context.CancelCauseFunc) {
	graced, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	forget := context.AfterFunc(ctx, func() {
		wire.Pause(graced, stopGrace)
		cancel(context.Cause(ctx))
	})
	return graced, func(cause error) { forget(); cancel(cause) }
}
