package connector

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/transform"
	"github.com/leatstream/leat/internal/transform/catalog"
	"github.com/leatstream/leat/internal/wire"
)

// stopGrace is how long a connector that is stopping has to finish what it holds.
const stopGrace = 5 * time.Second

// A Host is the place where a connector runs. Client, Engine and Log are required.
type Host struct {
	Client *client.Client
	// ProducerOptions are for a source's topic.
	ProducerOptions []client.ProducerOption
	Engine          transform.Engine
	Meters          *catalog.Meters
	Cores           *transform.Cores
	Log             *slog.Logger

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
}

// NewRunner returns a runner for a config that was parsed with its secrets.
func NewRunner(c *Config, host Host) *Runner {
	r := &Runner{config: c, host: host}
	r.env = &Env{
		Name: c.Name, Identity: Identity(host.Client, c.Name), Secrets: c.Secrets,
		Files: host.Files, StateDir: host.StateDir, ExecutableDir: host.ExecutableDir,
		Log: slog.New(hidingHandler{host.Log.Handler(), c.hider}), Hide: c.hider.add, Working: r.working,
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
	// close finishes what is on its way.
	close() error
}

// Run returns nil when ctx has ended or the source has no more records, and otherwise
// the failure that trying again would not mend.
func (r *Runner) Run(ctx context.Context) error {
	var m mover = &source{Runner: r}
	if r.config.Sink {
		m = &sink{Runner: r}
	}
	err := r.checkExecutable()
	if err == nil {
		err = r.retry(ctx, m)
	}
	if closing := m.close(); closing != nil {
		r.env.Log.Warn("stopped with records unconfirmed", "error", closing)
	}
	err = r.config.Hide(err)
	r.meter.end(err)
	return err
}

func (r *Runner) retry(ctx context.Context, m mover) error {
	var backoff wire.Backoff
	for {
		err := m.attempt(ctx)
		if err == nil || ctx.Err() != nil {
			return nil
		} else if isLasting(err) {
			return err
		}
		r.failing(err)
		if delayed, ok := errors.AsType[delayedError](err); ok {
			wire.Pause(ctx, delayed.wait)
		}
		if !backoff.Wait(ctx) {
			return nil
		}
	}
}

func isLasting(err error) bool {
	return errors.As(err, new(lastingError)) || slices.ContainsFunc([]error{
		client.ErrTopicNotFound, client.ErrModuleNotFound, client.ErrInvalidModule, client.ErrTransformFailed,
		client.ErrInvalid, client.ErrDenied, client.ErrUnauthenticated, client.ErrConsumerFenced, client.ErrTooLarge,
		client.ErrOffsetOutOfRange, client.ErrDiverged, client.ErrOvertaken,
	}, func(lasting error) bool { return errors.Is(err, lasting) })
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
	return fmt.Errorf("type %q is neither built in nor an executable in the --connector-dir%s", c.Type, c.typeAdvice())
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
