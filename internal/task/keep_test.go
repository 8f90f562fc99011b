package task_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/task"
)

func TestKeepPausesLongerUntilAnAttemptWorks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const worked, delayed, last = 12, 13, 14
		var (
			progress task.Progress
			began    []time.Time
			refused  = errors.New("refused")
		)
		err := task.Keep(t.Context(), slog.New(slog.DiscardHandler), &progress, func(context.Context) error {
			switch began = append(began, time.Now()); len(began) - 1 {
			case worked:
				progress.Out.Add(1)
			case delayed:
				return fmt.Errorf("busy: %w", task.RetryAfter(5*time.Minute, refused))
			case last:
				return fmt.Errorf("at last: %w", task.Lasting(refused))
			}
			return refused
		})
		if status := progress.Status(); !errors.Is(err, refused) || status.State != client.TaskFailed || status.Restarts != last {
			t.Fatalf("it ended with %v and %+v", err, status)
		}
		for attempt, want := range map[int]time.Duration{0: 200 * time.Millisecond, 3: 1600 * time.Millisecond, worked - 1: 30 * time.Second, worked: 200 * time.Millisecond, delayed: 5 * time.Minute} {
			if pause := began[attempt+1].Sub(began[attempt]); (pause - want).Abs() > want/4 {
				t.Errorf("the pause after attempt %d was %s, want about %s", attempt, pause, want)
			}
		}
	})
}
