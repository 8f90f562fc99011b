package task

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/wire"
)

const (
	firstPause   = 200 * time.Millisecond
	longestPause = 30 * time.Second
	// longestDelay bounds what RetryAfter can ask for.
	longestDelay = time.Hour
	// steadyTime is how long an attempt that has had no records takes to count as working.
	steadyTime = time.Minute
)

// Keep repeats attempt until it returns nil or a Lasting failure, or ctx ends, and returns
// the last attempt's error: nil if ctx ended in a pause. The pauses grow, and begin anew
// after an attempt that has worked. A panic in attempt is a lasting failure.
func Keep(ctx context.Context, logger *slog.Logger, progress *Progress, attempt func(context.Context) error) error {
	pauses := &backoff.ExponentialBackOff{InitialInterval: firstPause, RandomizationFactor: 0.2, Multiplier: 2, MaxInterval: longestPause}
	for {
		began, settled := time.Now(), progress.settled()
		err := Guard(logger, func() error { return attempt(ctx) })
		switch {
		case ctx.Err() != nil:
			return err
		case err == nil:
			progress.update(func(s *client.TaskStatus) { s.State = client.TaskFinished })
			return nil
		case IsLasting(err):
			progress.fail(client.TaskFailed, err)
			return err
		}
		if progress.settled() > settled || time.Since(began) > steadyTime {
			pauses.Reset()
		}
		pause := cmp.Or(min(Delay(err), longestDelay), pauses.NextBackOff())
		progress.Retrying(err)
		logger.Warn("trying again", "after", pause.Round(time.Millisecond), "error", err)
		if !wire.Pause(ctx, pause) {
			return nil
		}
		progress.update(func(s *client.TaskStatus) { s.Restarts++ })
	}
}

// Guard turns a panic in work into a lasting failure. Keep cannot catch one in a
// goroutine that an attempt starts, so each of those needs a Guard of its own.
func Guard(logger *slog.Logger, work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			logger.Error("a fault in leat", "stack", string(debug.Stack()))
			err = Lasting(fmt.Errorf("a fault in leat, which its makers would like to hear of: %v", cause))
		}
	}()
	return work()
}
