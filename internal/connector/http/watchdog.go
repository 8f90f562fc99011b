package http

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/leatstream/leat/internal/config"
	"github.com/leatstream/leat/internal/connector"
)

// A timeout is a length of time, and the setting that it comes from.
type timeout struct {
	after   time.Duration
	setting string
}

func (t timeout) Error() string {
	return fmt.Sprintf("timed out after %s; if that is too soon, raise %s", config.FormatDuration(t.after), t.setting)
}

// A watchdog ends a call's context when a wait for the server takes too long. It rests
// between waits, so that a slow cluster is not taken for a silent server.
type watchdog struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	timer   *time.Timer
	current atomic.Pointer[timeout]
}

func watch(ctx context.Context, first *timeout) *watchdog {
	w := new(watchdog)
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	w.current.Store(first)
	w.timer = time.AfterFunc(first.after, func() { w.cancel(*w.current.Load()) })
	return w
}

func (w *watchdog) arm(t *timeout) {
	w.current.Store(t)
	w.timer.Reset(t.after)
}

func (w *watchdog) rest() { w.timer.Stop() }

func (w *watchdog) close() {
	w.rest()
	w.cancel(nil)
}

// explain returns the timeout in place of the error that it has caused.
func (w *watchdog) explain(err error) error {
	if err == nil {
		return nil
	}
	return cmp.Or(context.Cause(w.ctx), err)
}

// reader gives each read the whole of the timeout.
func (w *watchdog) reader(r io.Reader, idle *timeout) io.Reader {
	return connector.ReaderFunc(func(p []byte) (int, error) {
		w.arm(idle)
		defer w.rest()
		return r.Read(p)
	})
}
